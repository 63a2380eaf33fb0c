"""Reports as JUnit XML, for a CI system."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pilothouse.feedback.evals.results import Report, Trial

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit(reports: Iterable[Report]) -> str:
    """A test suite for each report, and a test for each case. It fails if any repeat did."""
    root = Element("testsuites")
    for report in reports:
        suite = SubElement(root, "testsuite", name=report.suite, timestamp=f"{report.created:%Y-%m-%dT%H:%M:%S}")
        properties = SubElement(suite, "properties")
        for k, share in enumerate(report.pass_k, 1):
            SubElement(properties, "property", name=f"pass^{k}", value=f"{share:.4f}")
        for name, trials in report.by_case().items():
            seconds = f"{sum(trial.seconds for trial in trials):.3f}"
            _add_outcome(SubElement(suite, "testcase", name=name, classname=report.suite, time=seconds), trials)
        for count, path in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
            suite.set(count, str(len(suite.findall(path))))
        suite.set("time", f"{report.seconds:.3f}")
    indent(root)
    return _NOT_XML.sub("\ufffd", f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n')


def _add_outcome(test: Element, trials: list[Trial]) -> None:
    if not (failed := [trial for trial in trials if not trial.passed]):
        return
    kind = "error" if any(trial.error for trial in failed) else "failure"
    lines = (f"Repeat {trial.repeat}: {problem}" for trial in failed for problem in trial.problems)
    SubElement(test, kind, message=failed[0].problems[0]).text = "\n".join(lines)
    SubElement(test, "system-out").text = "\n".join(f"> {turn.said}\n{turn.answer}" for turn in failed[0].turns)
