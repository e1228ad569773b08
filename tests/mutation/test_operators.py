"""Each operator on a small source, and the mutants that are not made."""

from dataclasses import replace
from textwrap import dedent, indent

import pytest

from partita.mutation.mutants import mutants_of, sample
from partita.mutation.operators import OPERATORS
from tests.support import solution

LATER = "asyncio.get_running_loop().call_later(0.05, self.disk.update, {'vote': sender})"
CASES = [
    ("disk-dropped", "self.disk['vote'] = sender", ["pass"]),
    (
        "disk-dropped",
        "self.disk.update(a=x, b=y)",
        ["pass", "self.disk.update({'a': x})", "self.disk.update({'b': y})"],
    ),
    (
        "disk-forgotten",
        "self.disk['vote'] = sender",
        ["def __init__(self): / self.disk.pop('vote', None) / super().__init__()"],
    ),
    ("disk-delayed", "self.disk['vote'] = sender", [f"import asyncio / {LATER}"]),
    (
        "disk-split",
        "self.disk.update({'a': x, key: y})",
        ["self.disk['a'] = x / self.disk[key] = y", "self.disk[key] = y / self.disk['a'] = x"],
    ),
    ("disk-split", "self.disk['vote'] = sender", []),
    ("guard-removed", "if message.term != self.term:\n    return\ngo()", ["if False:"]),
    ("guard-removed", "if ok and sender == self.leader_id:\n    go()", ["if ok and True:"]),
    ("guard-removed", "if width < valid:\n    go()", []),
    ("collection-bounded", "self.log.append(x)", ["if len(self.log) > 16: del self.log[0]"]),
    ("collection-bounded", "self.seen.add(x)", ["if len(self.seen) > 16: self.seen.pop()"]),
    (
        "collection-bounded",
        "self.d = {}\nself.d[x] = y\nself.items[x] = y",
        ["if len(self.d) > 16: del self.d[next(iter(self.d))]"],
    ),
    ("counter-wrapped", "self.clock += 1", ["self.clock = (self.clock + 1) % 16"]),
    ("counter-wrapped", "n = self.last + 1", ["n = (self.last + 1) % 16"]),
    (
        "await-inserted",
        "if self.free:\n    self.free = False",
        ["import asyncio / async def on_ping(self, sender, message): / await asyncio.sleep(0.01)"],
    ),
    ("await-inserted", "if sender > self.id:\n    self.send(sender, message)", []),
    ("comparison", "go(a < b, c not in d)", ["go(a >= b, c not in d)", "go(a < b, c in d)"]),
    ("boundary", "go(a < b <= c, d == e)", ["go(a <= b <= c, d == e)", "go(a < b < c, d == e)"]),
    ("boolean", "go(a and b)", ["go(True and b)", "go(a and True)", "go(a or b)"]),
    ("boolean", "go(not a, True)", ["go(a, True)", "go(not a, False)"]),
    ("boolean", "go(any(a))", ["go(all(a))"]),
    ("arithmetic", "a -= max(b // c)", ["a += max(b // c)", "a -= min(b // c)", "a -= max(b * c)"]),
    ("arithmetic", "go('é', (a)  # b - c\n   + d)", ["- d)"]),
    (
        "constant",
        "go(0, 2, 0.5)",
        ["go(1, 2, 0.5)", "go(0, 1, 0.5)", "go(0, 3, 0.5)", "go(0, 2, 5.0)"],
    ),
    ("statement-removed", "a = b\nself.send(sender, a)", ["pass"]),
]


def node(body):
    method = "class Solution(Node):\n    def on_ping(self, sender, message):\n"
    return solution(method + indent(dedent(body), " " * 8) + "\n")


def added(mutant):
    _, _, *lines = mutant.diff().splitlines()
    return " / ".join(line[1:].strip() for line in lines if line.startswith("+"))


@pytest.mark.parametrize(("operator", "body", "expected"), CASES)
def test_an_operator(operator, body, expected):
    made = [added(each) for each in mutants_of(node(body)) if each.operator == operator]
    assert sorted(made) == sorted(expected)


def test_every_operator_has_a_case():
    assert {operator for operator, _, _ in CASES} == set(OPERATORS)


def test_messages_annotations_and_self_checks_are_left_alone():
    body = """
        '''A docstring.'''
        count: Literal[1]
        assert sender > 0
        print(sender + 1)
        self.logger.info("%d", sender + 1)
        text = f"{sender + 1}"
        if sender < 0:
            raise ValueError(sender - 1)
    """
    assert mutants_of(node(body)) == []


def test_a_change_that_compiles_to_the_same_code_is_made_once_or_never():
    operators = [each.operator for each in mutants_of(node("self.disk['a'] = b"))]
    assert "disk-dropped" in operators and "statement-removed" not in operators
    assert "boundary" not in [each.operator for each in mutants_of(node("return\ngo(a < b)"))]


def test_a_handler_that_the_solution_calls_itself_is_not_made_a_coroutine():
    mutants = mutants_of(node("self.n = 0\nself.on_ping(sender, message)"))
    assert "await-inserted" not in [each.operator for each in mutants]


def test_helpers_are_changed_but_not_tests_or_generated_code():
    whole = solution("a = 0", helper="\n\nb = 0", test_it="c = 0", lab_pb2="d = 0", broken="(")
    assert [each.file for each in mutants_of(whole)] == ["helper.py", "solution.py"]


def test_a_file_keeps_its_encoding():
    data = "# coding: latin-1\r\ngo('é', 0)\r\n".encode("latin-1")
    original = replace(solution(""), files={"solution.py": data})
    (mutant,) = (each for each in mutants_of(original) if each.operator == "constant")
    assert mutant.place == "solution.py:2"
    assert mutant.applied_to(original).files["solution.py"].endswith(b"go('\xe9', 1)\n")


def test_a_sample_depends_only_on_its_seed_and_contains_each_smaller_one():
    def numbers(count, seed):
        mutants = mutants_of(node("go(1, 2, 3, 4, 5, 6, 7, 8, 9)"))
        return {each.number for each in sample(mutants, count, seed)}

    assert numbers(5, 0) == numbers(5, 0) != numbers(5, 1)
    assert numbers(5, 0) < numbers(6, 0) < numbers(None, 0) == numbers(99, 0)
