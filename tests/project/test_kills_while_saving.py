import multiprocessing
import random
import time
from contextlib import suppress

from mbay_app.project.home import list_projects
from mbay_core.io.storage import Bundle
from tests.project.sample_work import save_for_ever


def test_twenty_kills_while_saving_lose_nothing_that_was_confirmed(project):
    project.save_part("topics", Bundle({"step": 0}))
    method = "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else "spawn"
    context = multiprocessing.get_context(method)
    context.set_forkserver_preload(["mbay_app.project.project", "pytest"])
    moments = random.Random(0)

    for _ in range(20):
        reader, writer = context.Pipe(duplex=False)
        saver = context.Process(target=save_for_ever, args=(project.folder, writer))
        saver.start()
        writer.close()
        confirmed = reader.recv()
        time.sleep(moments.uniform(0, 0.05))
        saver.kill()
        saver.join()
        with suppress(EOFError):
            while True:
                confirmed = reader.recv()

        [survivor], unreadable = list_projects()
        topics, labels = survivor.load_part("topics"), survivor.load_part("labels")
        assert unreadable == []
        assert topics.meta["step"] == labels.meta["step"] == topics.arrays["values"][-1] >= confirmed
        assert len(survivor.corpus()) == len(survivor.posteriors()) == len(survivor)
