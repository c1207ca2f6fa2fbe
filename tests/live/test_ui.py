from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import psutil
import pytest
import requests
from playwright.sync_api import expect

from tests.live.client import wait_for
from tests.live.models import MARKUP_COLUMN, MARKUP_VALUES, day

pytestmark = pytest.mark.live


def test_a_run_from_the_form_and_its_report_from_the_task(airflow, page, screenshot):
    page.goto("/dags/train_form")
    page.get_by_role("button", name="Trigger").first.click()
    form = page.get_by_role("dialog")
    form.locator("[name=element_day]").fill(str(day(4)))
    form.locator("[name=element_window]").fill("2")
    form.locator("[name=element_buckets]").fill("3")
    expect(form.get_by_text("What trains each FM")).to_be_visible()
    screenshot(page, "form")
    form.get_by_role("button", name="Trigger").click()
    page.wait_for_url("**/runs/**")
    page.goto("about:blank")  # An open UI polls, which slows the run.

    (run,) = wait_for(lambda: airflow.runs("train_form"), "the run")
    metrics = run.metrics()
    assert metrics["log"]["days"] == [str(day(3)), str(day(4))]
    labels = [task["rendered_map_index"] for task in run.tasks() if task["task_id"] == "train_bucket"]
    assert sorted(labels) == ["bucket 0", "bucket 1", "bucket 2"]

    run_page = f"/dags/train_form/runs/{quote(run.id, safe='')}"
    page.goto(f"{run_page}/tasks/publish/details")
    link = page.locator("a[href*='/bucketfm/']", has_text="Report")
    expect(link).to_be_visible()
    screenshot(page, "task")
    link.click()
    expect(page.get_by_text(f"{metrics['auc']:.4f}").first).to_be_visible()
    screenshot(page, "report")
    for markup in [MARKUP_COLUMN, *MARKUP_VALUES]:
        expect(page.get_by_text(markup).filter(visible=True).first).to_be_visible()
    assert page.locator("img, script, b:text-is('bold')").count() == 0

    page.goto(run_page)
    page.get_by_role("link", name="Report").click()
    expect(page.frame_locator("iframe").get_by_text(f"{metrics['auc']:.4f}").first).to_be_visible()
    screenshot(page, "run")


def test_pages_need_a_login_and_the_dags_permission(airflow):
    run = (airflow.runs("train_form") or [airflow.trigger("train_form", day=day(4))])[0]
    version = run.result()["version"]
    outsider, admin = airflow.signed_in("outsider"), airflow.signed_in("admin")

    def ask(path, user):
        answer = requests.get(f"{airflow.url}/bucketfm/dags/{path}", headers=user, timeout=120)
        return answer.status_code, version in answer.text

    pages = ["models", f"versions/{version}/report", f"runs/{quote(run.id, safe='')}/report"]
    for path in ["score_form/models", *(f"train_form/{name}" for name in pages)]:
        assert ask(path, admin) == (200, True)
        assert ask(path, {}) == (401, False)
        assert ask(path, outsider) == (403, False)
    # Nor does another DAG, which the outsider may read, lead to it.
    assert ask(f"score_form/versions/{version}/report", outsider)[0] == 404
    assert ask(f"train_leader/versions/{version}/report", outsider)[0] == 404


def test_changes_sent_together_all_take_effect(airflow):
    """As the trigger form sends its run and its unpausing."""
    keys = [f"together-{number}" for number in range(20)]
    with ThreadPoolExecutor(2) as tabs:
        list(tabs.map(lambda key: airflow.call("POST", "variables", key=key, value="set"), keys))
    assert {variable["key"] for variable in airflow.get("variables")["variables"]} >= set(keys)


def test_a_broken_spec_is_an_import_error_that_names_the_key(airflow):
    (error,) = wait_for(lambda: airflow.get("importErrors")["import_errors"], "the import error")
    assert "misspelt.yaml: windw_days: unknown key" in error["stack_trace"]


def test_everything_listens_on_loopback_only(airflow):
    listening = set()
    family = {process.pid for process in psutil.Process(airflow.pid).children(recursive=True)}
    for connection in psutil.net_connections():
        if connection.pid in family and connection.status == psutil.CONN_LISTEN:
            listening.add(f"http://{connection.laddr.ip}:{connection.laddr.port}")
    assert listening == {airflow.url}
