"""A Command's inputs as they cross the wire: their defaults, secrets and differences."""

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
UNKNOWN_OUTPUTS = {"stdout": UNKNOWN, "stderr": UNKNOWN}

_SIGNATURE, _SECRET = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"
_CONNECTION_DEFAULTS = {"user": "root", "port": 22, "dialErrorLimit": 10, "perDialTimeout": 15}
_CREDENTIALS = ("password", "privateKey", "privateKeyPassword")
_INPUTS = (
    "addPreviousOutputInEnv",
    "connection",
    "create",
    "delete",
    "environment",
    "logging",
    "stdin",
    "triggers",
    "update",
)


def missing(inputs):
    """The name of a required input that is absent, if any."""
    if "connection" not in inputs:
        return "connection"
    connection = revealed(inputs["connection"])
    return "connection.host" if connection != UNKNOWN and "host" not in connection else None


def checked(inputs):
    known = {name: inputs[name] for name in _INPUTS if inputs.get(name) is not None}
    connection = _secret(_completed(_opened(inputs["connection"])))
    return known | {"connection": connection}


def revealed(value):
    match _opened(value):
        case dict() as mapping:
            return {key: revealed(item) for key, item in mapping.items()}
        case list() as items:
            return [revealed(item) for item in items]
        case plain:
            return plain


def changes(state, inputs):
    """Each changed path, with ADD, DELETE or UPDATE."""
    return {path: kind for name in _INPUTS for path, kind in _differences(name, state.get(name), inputs.get(name))}


def _differences(path, old, new):
    if _is_secret(old) and _is_secret(new):
        old, new = _secret(revealed(old)), _secret(revealed(new))
    if old == new:
        return
    if old is None or new is None:
        yield path, "ADD" if old is None else "DELETE"
    elif isinstance(old, list) and isinstance(new, list):
        for index in range(max(len(old), len(new))):
            pair = (items[index] if index < len(items) else None for items in (old, new))
            yield from _differences(f"{path}[{index}]", *pair)
    elif all(isinstance(side, dict) and not _is_secret(side) for side in (old, new)):
        for key in old.keys() | new.keys():
            step = f".{key}" if key.isidentifier() else f'["{key}"]'
            yield from _differences(path + step, old.get(key), new.get(key))
    else:
        yield path, "UPDATE"


def _completed(connection):
    if connection == UNKNOWN:
        return connection
    result = _CONNECTION_DEFAULTS | {key: value for key, value in connection.items() if value is not None}
    result |= {name: _secret(result[name]) for name in _CREDENTIALS if name in result}
    if "proxy" in result:
        result["proxy"] = _completed(_opened(result["proxy"]))
    return result


def _is_secret(value):
    return isinstance(value, dict) and value.get(_SIGNATURE) == _SECRET


def _secret(value):
    return {_SIGNATURE: _SECRET, "value": _opened(value)}


def _opened(value):
    return _opened(value["value"]) if _is_secret(value) else value
