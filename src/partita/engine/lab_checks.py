"""Finds the mistakes in a lab's folder that show before any run is made."""

from collections.abc import Collection, Iterator
from pathlib import Path

from partita.engine.setting_fields import NODE, marks_within
from partita.engine.settings import Pauses, Settings, Varies, declared_variations
from partita.engine.spec import Algorithm


def mistakes(
    algorithm: Algorithm, folder: Path, modules: Collection[Path], opened: Collection[Path]
) -> Iterator[str]:
    """Yields what is wrong with a lab, which imported `modules` and `opened` files as it loaded."""
    reference = algorithm.reference.resolve()
    if any(module.resolve().is_relative_to(reference) for module in modules):
        yield "students get all that a lab imports, so its reference cannot be or hold any of that."
    for path in opened:
        if path.is_relative_to(folder) and path.suffix not in (".py", ".pyc"):
            yield f"it reads {path.name}, which students and the sandbox lack. Make it a module."
    if not algorithm.handout.resolve().is_relative_to(folder):
        yield "the handout must lie in the lab's folder, of which students get a copy."
    for handout in filter(None, (algorithm.handout, algorithm.problem.handout)):
        try:
            handout.read_text(encoding="utf-8")
        except OSError:
            yield f"the handout is {handout}, which is missing."
        except UnicodeError:
            yield f"save {handout.name} as UTF-8."
    if not any(each.at_end for each in algorithm.properties):
        yield "it needs a liveness property, or a solution that does nothing would pass."
    for settings in (algorithm.params, algorithm.problem.workload):
        yield from (f"{settings.__name__}.{text}" for text in _mistakes_in_fields(settings))


def _mistakes_in_fields(settings: type[Settings]) -> Iterator[str]:
    for key, field in settings.model_fields.items():
        if field.is_required():
            yield f"{key} needs a default."
        for mark, containers in marks_within(field.annotation):
            if isinstance(mark, Varies):
                yield f"{key} needs `Varies` outermost: Annotated[int | None, Varies(...)]."
            if mark is NODE and {list, set, frozenset}.intersection(containers):
                yield f"{key} must hold its nodes as `NodeIds`, in tuples or as a dict's keys."
    for key in settings.model_construct().named_nodes():
        yield f"{key} cannot name a node by default, since a search draws other ids. Use None."
    for key, mark in declared_variations(settings):
        for option in () if isinstance(mark, Pauses) else mark.options:
            varied = settings.model_construct(**{key: option})
            if not varied.is_valid() or varied.named_nodes():
                yield f"{key} cannot be {option!r}, which `Varies` lists."
