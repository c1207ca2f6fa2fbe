"""An Airflow home for one machine: SQLite, the local executor, and this checkout's DAGs and plugins."""

import json
import os
import secrets
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bucketfm.errors import BucketfmError

ROOT = Path(__file__).resolve().parent.parent
STATE = ROOT / ".bucketfm"
MODELS = ROOT / "include" / "models"
_LAUNCHERS = {"scheduler": "local.scheduler", "api-server": "local.api_server"}


@dataclass
class AirflowHome:
    """`settings` are environment variables, laid over the ones here."""

    folder: Path
    models: Path
    settings: dict[str, str] = field(default_factory=dict)

    @cached_property
    def environment(self) -> dict[str, str]:
        # A shell set up for another Airflow must not point this one at that database.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW__")}
        return {
            "BUCKETFM_STORAGE": str(STATE / "storage"),
            **inherited,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "BUCKETFM_MODELS": str(self.models),
            "AIRFLOW_HOME": str(self.folder),
            "AIRFLOW_CONFIG": str(self.folder / "airflow.cfg"),
            "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
            "AIRFLOW__CORE__PLUGINS_FOLDER": str(ROOT / "plugins"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "5",
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_urlsafe(64),
            **self.settings,
        }

    def start(self, *arguments: str, **options: Any) -> subprocess.Popen[str]:
        """Start `airflow ARGUMENTS`. `options` go to Popen."""
        command = [sys.executable, "-m", _LAUNCHERS.get(arguments[0], "airflow"), *arguments]
        return subprocess.Popen(command, cwd=ROOT, env=self.environment, text=True, stderr=subprocess.STDOUT, **options)

    def prepare(self) -> None:
        """Create or upgrade the database, once for each version of Airflow."""
        # Airflow keeps its keys and passwords in here.
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        migrated = self.folder / f"migrated-{version('apache-airflow')}"
        if not migrated.exists():
            log = self.folder / "migrate.log"
            with log.open("w") as output:
                if self.start("db", "migrate", stdout=output).wait():
                    raise BucketfmError(f"Airflow could not create its database. See {log}.")
            migrated.touch()

    def password(self, user: str = "admin") -> str:
        """Airflow makes a random one when its API server first starts."""
        return json.loads((self.folder / "simple_auth_manager_passwords.json.generated").read_bytes())[user]
