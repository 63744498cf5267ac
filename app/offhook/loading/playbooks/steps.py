"""This module keeps the loader within reach in steps that list their tools."""

from collections.abc import Collection, Sequence

from offhook.loading.blueprint import Blueprint
from offhook.protocol.contexts import Context, Step


def with_loader(
    blueprint: Blueprint, own_tools: Sequence[str], lazy_tools: Collection[str]
) -> dict[str, Context]:
    """Return the contexts, with the loader and the reference reader added to the steps' lists.

    A request does not say which step it came from, so a load cannot respect a step's list.
    Where it could switch on a tool that the list leaves out, only the operator may add it.
    """
    loader = own_tools[0]

    def widened(step: Step, at: tuple[str | int, ...]) -> Step:
        if not (listed := step.functions):
            return step
        if loader in listed or all(tool in listed for tool in lazy_tools):
            return step.model_copy(update={"functions": [*dict.fromkeys([*listed, *own_tools])]})
        if lazy := next((tool for tool in listed if tool in lazy_tools), None):
            message = (
                f'step "{step.name}" lists the lazy tool {lazy}, but its skill\'s instructions'
                f" cannot be loaded there; add {loader} to the list"
            )
            blueprint.source.report((*at, "functions"), message, warning=True)
        return step

    return {
        name: context.model_copy(
            update={
                "steps": [
                    widened(step, ("contexts", name, "steps", index))
                    for index, step in enumerate(context.steps)
                ]
            }
        )
        for name, context in blueprint.config.contexts.items()
    }
