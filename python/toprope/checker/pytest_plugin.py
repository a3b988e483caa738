"""`pytest --toprope-check` runs each test under the checker, and fails it on an error finding.

pytest loads this through an entry point; without the option it does nothing.
"""

import warnings
from collections.abc import Generator
from typing import Any

import pytest

import toprope


class CheckWarning(UserWarning):
    """A finding that is only a warning. `-W error::toprope.checker.pytest_plugin.CheckWarning` makes it fail."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("toprope")
    group.addoption("--toprope-check", action="store_true", help="fail a test whose kernels have an error finding")
    group.addoption("--toprope-auto-sync", choices=("on", "off"), default="on", help="as for `toprope check`")
    group.addoption("--toprope-allow-no-launch", action="store_true", help="do not fail if no test launches a kernel")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("toprope_check"):
        config.pluginmanager.register(Checks(config.getoption("toprope_auto_sync") == "on"))


def fail_on_errors(report: toprope.checker.Report) -> None:
    if report.errors or report.gaps:
        pytest.fail(str(report), pytrace=False)


class Checks:
    """Fixtures are checked too, each phase by itself. All is within the process that runs the test, as xdist needs."""

    def __init__(self, auto_sync: bool) -> None:
        self._auto_sync = auto_sync
        self._in_phase = 0
        # Launches are counted from the phases' reports, which xdist brings together. None until a test has run.
        self._in_session: int | None = None

    def _checked(self, item: pytest.Item, phase: str) -> Generator[None, Any, Any]:
        try:
            with toprope.check(self._auto_sync) as report:
                result = yield
        except BaseException:
            # A wrong result may have its reason among the findings.
            if report.findings:
                item.add_report_section(phase, "toprope check", str(report))
            raise
        finally:
            self._in_phase = report.launches
        fail_on_errors(report)
        for finding in report.findings:
            warnings.warn_explicit(f"{finding.message} [{finding.rule}]", CheckWarning, finding.file, finding.line)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        return (yield from self._checked(item, "setup"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        return (yield from self._checked(item, "call"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, Any, Any]:
        return (yield from self._checked(item, "teardown"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        report = yield
        report.toprope_launches, self._in_phase = self._in_phase, 0
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._in_session = (self._in_session or 0) + getattr(report, "toprope_launches", 0)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._in_session == 0 and not session.config.getoption("toprope_allow_no_launch"):
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._in_session == 0:
            terminalreporter.write_line("toprope check: no kernel was launched, so nothing was checked", red=True)
