"""Has SAM's own parser read each `sam` command in the docs and the Makefiles, without running it."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import click
import pytest
from sam_cli import ROOT
from samcli.cli.context import Context
from samcli.cli.main import cli
from samcli.yamlhelper import yaml_parse

FENCED = re.compile(r"^ *```.*?\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
SAM = re.compile(r"(?<![^\s;&|(])sam(?= )")
PARAMETERS = yaml_parse((ROOT / "template.yaml").read_text())["Parameters"]


def code_in_markdown(text: str) -> Iterator[str]:
    for block in FENCED.findall(text):
        yield from block.replace("\\\n", " ").splitlines()
    for span in re.findall(r"`([^`]+)`", FENCED.sub("", text)):
        yield span.replace("\n", " ")


def code_in_makefile(text: str) -> Iterator[str]:
    """Yields the end of each recipe line that runs SAM, as make expands it."""
    for line in text.replace("\\\n", " ").splitlines():
        if line.startswith("\t") and (found := SAM.search(line)):
            rule = f"expand: ; @: $(info {line[found.start() :]})"
            make = ["make", "--no-print-directory", "--eval", rule, "expand", "FUNCTION=reaper"]
            yield subprocess.check_output(make, cwd=ROOT, text=True).strip()


def commands_in(file: Path) -> Iterator[list[str]]:
    find_code = code_in_markdown if file.suffix == ".md" else code_in_makefile
    for line in find_code(file.read_text()):
        for found in SAM.finditer(line):
            words = shlex.shlex(line[found.end() :], posix=True, punctuation_chars=True)
            words.whitespace_split = True
            yield list(takewhile(lambda word: not re.fullmatch(r"[;&|<>()]+", word), words))


def all_commands() -> list[Any]:
    names = ["README.md", "docs/**/*.md", "Makefile", "*/*.mk", "clients/*/Makefile"]
    files = sorted(file for name in names for file in ROOT.glob(name))
    found = {f"{file.relative_to(ROOT)}: {shlex.join(words)}": words for file in files for words in commands_in(file)}
    return [pytest.param(words, id=name) for name, words in found.items()]


def parse(arguments: list[str]) -> dict[str, Any]:
    """Returns the options of a command, with those of samconfig.toml. A group, such as `sam local`, has none."""
    # Without its own Context, SAM offers stand-ins for its commands that have no options.
    context = click.Context(cli, info_name="sam", obj=Context())
    while isinstance(context.command, click.Group) and arguments:
        name, command, arguments = context.command.resolve_command(context, arguments)
        assert command is not None
        if isinstance(command, click.Group):
            context = click.Context(command, context, name)
        else:
            context = command.make_context(name, list(arguments), context)
    return context.params


@pytest.fixture(autouse=True)
def _in_a_built_repository(build_log: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(ROOT)


@pytest.mark.parametrize("arguments", all_commands())
def test_sam_takes_the_command(arguments: list[str]) -> None:
    options = parse(arguments)
    assert set(options.get("parameter_overrides") or {}) <= set(PARAMETERS)
    if arguments[0] == "deploy":
        assert options["s3_prefix"] == options["stack_name"], "deleting one stack would remove another's code"


def test_commands_are_found_in_both_kinds_of_file() -> None:
    assert ["deploy"] in commands_in(ROOT / "README.md")
    assert any(words[:3] == ["local", "invoke", "ReaperFunction"] for words in commands_in(ROOT / "local/sam.mk"))


def test_the_local_api_starts_its_containers_before_it_listens() -> None:
    (arguments,) = (words for words in commands_in(ROOT / "local/sam.mk") if words[:2] == ["local", "start-api"])
    assert parse(arguments)["warm_containers"] == "EAGER"


def test_clearing_a_parameter_takes_two_pairs_of_quotes() -> None:
    def overrides(text: str) -> Any:
        return parse(shlex.split(f"deploy --parameter-overrides {text}"))["parameter_overrides"]

    assert overrides("""'AlarmTopicArn=""'""") == {"AlarmTopicArn": ""}
    with pytest.raises(click.BadParameter, match="not a valid format"):
        overrides('AlarmTopicArn=""')
