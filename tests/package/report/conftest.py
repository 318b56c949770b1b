import json

import pytest

from tlbtrap import cli


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Command:
    """`tlbtrap report` in this process, which has paid for pandas already."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *arguments):
        status = cli.main(["report", *map(str, arguments)])
        out, self.messages = self.capsys.readouterr()
        assert status == 0, self.messages
        return out

    def json(self, *arguments):
        return json.loads(self(*arguments, "--format", "json"))

    def refusal(self, *arguments):
        assert cli.main(["report", *map(str, arguments)]) > 0
        out, message = self.capsys.readouterr()
        assert (out, message.count("\n")) == ("", 1)
        return message


@pytest.fixture
def report(capsys):
    return Command(capsys)
