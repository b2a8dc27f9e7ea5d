"""Running a command as one of the processes that torchrun started."""

import io
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, redirect_stderr, redirect_stdout, suppress

from mbay_core.errors import MBayError
from mbay_core.training import ClusterStopped, ContactLost, TorchrunCluster, require_one_process, working_in

_SHARED_COMMANDS = ("train", "embed")


def run_launched(command: Callable[[], None]) -> int:
    """Return the exit status. Only the leader prints, also a mistake that another process met."""
    try:
        with closing(TorchrunCluster()) as cluster, working_in(cluster):
            try:
                if failure := _failure_of(command, quietly=not cluster.leads):
                    cluster.stop(failure)
                cluster.agree("finished")
            except ClusterStopped as error:
                if cluster.leads:
                    print(f"mbay: {error}", file=sys.stderr, flush=True)
                # torchrun ends all processes when one exits, so none may before the message is out.
                with suppress(ContactLost):
                    cluster.agree("reported")
                return 1
    except ContactLost as error:
        if os.environ.get("LOCAL_RANK") == "0":  # the leader may be the one that is lost
            print(f"mbay: {error}", file=sys.stderr)
        return 1
    return 0


def _failure_of(command: Callable[[], None], quietly: bool) -> str | None:
    """Return what this process has yet to report to the others."""
    try:
        with ExitStack() as redirected:
            if quietly:
                redirected.enter_context(redirect_stdout(io.StringIO()))
                redirected.enter_context(redirect_stderr(io.StringIO()))
            if len(sys.argv) > 1 and sys.argv[1] not in (*_SHARED_COMMANDS, "--help"):
                require_one_process("Apart from `mbay train` and `mbay embed`, every command")
            command()
    except (ClusterStopped, ContactLost):
        raise
    except MBayError as error:
        return str(error)
    except SystemExit as ending:
        if ending.code == 130:  # Ctrl-C reaches all processes, and may have cut an exchange short
            raise
        if ending.code:
            return "The command line was not understood. Give every machine the same one."
    return None
