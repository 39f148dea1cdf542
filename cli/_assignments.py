"""Options of the form NAME=VALUE."""

from ramanlive.errors import InputError


def assigned(assignments: list[str] | None) -> dict[str, str]:
    pairs = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"write a setting as NAME=VALUE, not {assignment!r}")
        pairs[name.strip().replace("-", "_")] = value.strip()
    return pairs
