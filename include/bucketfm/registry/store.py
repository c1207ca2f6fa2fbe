"""The registry of one model: immutable versions, and which of them is the champion."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime
from itertools import islice
from typing import Literal

from bucketfm.errors import BucketfmError
from bucketfm.registry.journal import Journal
from bucketfm.registry.records import Entry, Standing, Version
from bucketfm.run import model_home
from bucketfm.spec import Spec
from bucketfm.storage import Location


class Registry:
    def __init__(self, spec: Spec) -> None:
        self.model = spec.name
        self.home = model_home(spec) / "registry"
        self._journal = Journal(self.home / "journal")

    def folder(self, name: str) -> Location:
        """A version's model, which `bucketfm.load` opens."""
        return self.home / "versions" / name

    def report(self, name: str) -> Location:
        return self.folder(name) / "report.html"

    def standing(self) -> Standing:
        return self._journal.head()[1]

    def champion(self) -> Version | None:
        return self.standing().champion

    def rejections_in_a_row(self) -> int:
        """Rejections since the last promotion, not counting days older than the champion's."""
        return self.standing().rejections

    def champion_age(self, today: date) -> int | None:
        """Days since the last day that the champion was trained on."""
        champion = self.champion()
        return (today - champion.day).days if champion else None

    def versions(self, limit: int | None = None) -> list[Version]:
        """All versions, or the last `limit`, in the order of publishing."""
        return list(islice(self._newest_first(), limit))[::-1]

    def history(self, limit: int | None = None) -> list[Entry]:
        return list(islice(self._journal.newest_first(), limit))[::-1]

    def find(self, name: str) -> Version | None:
        return next((version for version in self._newest_first() if version.name == name), None)

    def get(self, name: str) -> Version:
        """The version of that name. `champion` names the champion."""
        version = self.champion() if name == "champion" else self.find(name)
        if version:
            return version
        if name == "champion":
            raise BucketfmError(f"{self.model} has no champion in {self.home}. Train a model that passes the gate.")
        raise BucketfmError(f"{self.model} has no version {name!r}. `bucketfm registry list` shows its versions.")

    def add(self, name: str, judge: Callable[[Standing], Version]) -> Version:
        """Record the version `name`, whose files are in place, unless it is recorded already.

        `judge` gives the verdict, and is asked again whenever another writer gets in first. It must write the version's
        report: a name without one is taken to be new, which spares reading the whole journal.
        """
        number, standing = self._journal.head()
        known = self.find(name) if self.report(name).exists() else None
        while not known:
            version = judge(standing)
            if self._append(number, "publish", version, standing.after(version)):
                return version
            seen, (number, standing) = number, self._journal.head()
            if number <= seen:
                raise BucketfmError(
                    f"cannot add to the journal in {self.home}: its next entry exists but is not listed."
                )
            known = self.find(name)
        return known

    def promote(self, name: str, force: bool = False) -> Version:
        """Make a version the champion by hand. Only `force` promotes one that the gate rejected."""
        version = self.get(name)
        if version.rejected and not force:
            raise BucketfmError(f"the gate rejected {version.name}: {version.reason}. --force promotes it anyway.")
        return self._overrule("promote", self.standing(), version)

    def roll_back(self) -> Version:
        """Bring back the champion before this one."""
        standing = self.standing()
        if not standing.former:
            raise BucketfmError(
                f"{self.model} has no earlier champion to roll back to. `bucketfm registry promote` takes any version."
            )
        return self._overrule("rollback", standing, self.get(standing.former[-1]))

    def _overrule(self, action: Literal["promote", "rollback"], seen: Standing, version: Version) -> Version:
        from bucketfm.ensemble.manifest import verify

        verify(self.folder(version.name))
        while True:
            number, standing = self._journal.head()
            if standing.champion != seen.champion:
                raise BucketfmError(f"the champion of {self.model} changed just now. Look at it, and then try again.")
            displaced = standing.champion or version
            held_through = max(version.day, displaced.day, standing.held_through or date.min)
            if action == "promote":
                standing = standing.crowning(version, held_through)
            else:
                changes = {"champion": version, "former": standing.former[:-1], "held_through": held_through}
                standing = standing.model_copy(update=changes)
            if self._append(number, action, version, standing):
                return version

    def _append(
        self, after: int, action: Literal["publish", "promote", "rollback"], version: Version, standing: Standing
    ) -> bool:
        return self._journal.append(
            after, Entry(at=datetime.now(UTC), action=action, version=version, standing=standing)
        )

    def _newest_first(self) -> Iterator[Version]:
        return (entry.version for entry in self._journal.newest_first() if entry.action == "publish")
