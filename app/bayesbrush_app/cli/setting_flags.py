"""A flag for each setting, made from its declaration."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from bayesbrush.model import setting_kinds as kinds
from bayesbrush.model.settings import DECLARATIONS, MODELS, Declaration, Settings
from bayesbrush.project import edits
from bayesbrush.project.document import Project

_OTHER_SPELLINGS = {"colour_space": ["--colour_space"]}


def with_setting_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer one parameter for each setting, in place of the command's `**settings`."""
    *own, _ = inspect.signature(command).parameters.values()
    flags = [_parameter(name, declaration) for name, declaration in DECLARATIONS.items()]
    command.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    return command


def apply_setting_flags(project: Project, flags: dict[str, Any]) -> Project:
    given = {name: "\n".join(value) if isinstance(value, list) else value for name, value in flags.items() if value}
    return edits.set_typed(project, given)


def _parameter(name: str, declaration: Declaration) -> inspect.Parameter:
    kind = declaration.kind
    sentences = [f"{declaration.help}."]
    if isinstance(kind, kinds.OneOf):
        sentences.append(f"Choose from {', '.join(map(str, kind.options))}.")
    if declaration.models != MODELS:
        sentences.append(f"For {', '.join(declaration.models)}.")
    value_type: Any = str | None
    if isinstance(kind, kinds.Switch):
        value_type = bool | None
    elif isinstance(kind, kinds.RowsByClass):
        value_type = list[str] | None
        sentences.append("May be repeated.")
    else:
        sentences.append(f"Default: {declaration.unset or getattr(Settings(), name)}.")
    option = Option(f"--{name.replace('_', '-')}", *_OTHER_SPELLINGS.get(name, []), help=" ".join(sentences))
    annotation = Annotated[value_type, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
