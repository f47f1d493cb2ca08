"""Checks JSON against a schema, and says what is wrong in a user's words."""

from typing import Any

from jsonschema import Draft202012Validator, ValidationError

from .errors import RefusedError

Schema = dict[str, Any]

# A schema's "title" ends the sentence "X must be ...". Its "refusals" give the whole sentence
# for a keyword, in which {count} stands for the length of the value.
TEXT: Schema = {"type": "string", "title": "text"}
TEXT_OR_NULL: Schema = {"type": ["string", "null"], "title": "text"}
TEXTS: Schema = {"type": "array", "items": {"type": "string"}, "title": "a list of strings"}


def check(value: object, schema: Schema, subject: str) -> None:
    """Raise `RefusedError` unless `value`, an object that users know as `subject`, fits."""
    try:
        error = next(Draft202012Validator(schema).iter_errors(value), None)
    except RecursionError:
        raise RefusedError(f"{subject} is nested too deeply. Send plain fields.") from None
    if error is not None:
        raise RefusedError(sentence_for(error, schema, subject))


def sentence_for(error: ValidationError, schema: Schema, subject: str) -> str:
    if error.path:
        schema = schema["properties"][error.path[0]]
        subject = repr(error.path[0])
    value: Any = error.instance
    if refusal := schema.get("refusals", {}).get(error.validator):
        return str(refusal).replace("{count}", str(len(value)))
    if error.validator == "additionalProperties":
        known = schema["properties"]
        return f"Unknown field {min(value.keys() - known, key=str)!r}. Use {', '.join(known)}."
    return f"{subject} must be {schema['title']}."
