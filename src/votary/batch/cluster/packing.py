"""Making objects fit to send to another machine."""

import site
import sys
import sysconfig
from contextlib import ExitStack, suppress
from types import ModuleType

from votary.core.display import one_line
from votary.core.errors import InputError


def packed(value: object) -> bytes:
    """A pickle that carries the user's own code along where it can, since workers have only what is installed."""
    from ray import cloudpickle

    with suppress(Exception), ExitStack() as stack:  # The code may refer to a lock or a client, which cannot travel.
        for module in _users_modules():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(value))
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise InputError(
            f"The model, strategy, kind or verifier cannot be sent to Ray's workers: {one_line(str(error), 200)}. "
            "Give a base URL in place of a client, and open connections and files inside your functions."
        ) from error


def _users_modules() -> list[ModuleType]:
    installed = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and (file := vars(module).get("__file__") or "").endswith(".py")
        and not file.startswith(installed)
        and name == module.__name__
        and name.partition(".")[0] != "votary"
    ]
