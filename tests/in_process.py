"""A sandbox whose hook events go through the pipeline in this very process, with no daemon and no workers."""

import contextlib
import os
import time
from unittest import mock

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.checks.warm import keeper
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.project import manifest
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.graph.live import close_kept_graphs, graph_once
from interlinked_harness.hook import fallback
from interlinked_harness.pipeline.flow import HookRequest, Pipeline
from interlinked_harness.pipeline.inline import IdlePool, InlineRunner
from interlinked_harness.pipeline.upkeep import Upkeep
from scripts.sandbox import HookResult
from tests.sandbox import Sandbox, seed_store


class SteppedClock(Clock):
    """The real date, since files have real times. Deadlines come only when the runner says that a wait has run out."""

    def __init__(self):
        self.seconds_waited, self.skipped = 0.0, 0.0
        self.stopped_at = None  # a test that counts seconds can stop the date as well
        self._started = time.monotonic()

    def now(self):
        return (self.stopped_at or time.time()) + self.skipped

    def awake(self):
        return self._started + self.seconds_waited + self.skipped


class HoldingRunner(InlineRunner, IdlePool):
    """Runs jobs on the spot, except those of the kinds in `held`, which stay under way until they are taken out."""

    def __init__(self, project, clock):
        super().__init__(project)
        self.held, self.jobs, self._running, self._clock = set(), [], set(), clock
        self.seconds = {}  # how long a job of each kind is said to have taken

    async def run(self, job):
        self.jobs.append(job)
        while job.kind in self.held:
            self._running.add(job.replace_key)
            await Pause()
        self._running.discard(job.replace_key)
        if job.on_timed:
            job.on_timed(self.seconds.get(job.kind, 0.0))
        return self.handle(job)

    async def wait(self, futures, timeout_s=None):
        await super().wait(futures, timeout_s)
        if not all(each.done() for each in futures):
            self._clock.seconds_waited += timeout_s

    def pool(self, spec):
        return self

    def is_running(self, replace_key):
        return replace_key in self._running

    def holds(self, affinity_key):
        return any(job.affinity_key == affinity_key for job in self.jobs)


class Pause:
    def __await__(self):
        yield


class InProcess(Sandbox):
    """Commands of the CLI still run as processes of their own. They share the store, as they would with a daemon."""

    def __init__(self, folder):
        super().__init__(folder)
        self.clock, self.has_daemon = SteppedClock(), True
        self.hook_pid = os.getpid()
        self.pipeline = self.runner = self.store = self.upkeep = None

    @contextlib.contextmanager
    def stopping(self):
        with mock.patch.dict(os.environ, self.env, clear=True), contextlib.chdir(self.home):
            self.start()
            try:
                yield self
            finally:
                self.stop()

    def enable(self):
        """As much of `interlinked enable` as the pipeline depends on."""
        project = Project(self.project)
        project.make_folder()
        self.write({".interlinked/.gitignore": "*\n!guard-rules.json\n"})
        manifest.save(project, manifest.Manifest())
        if not project.store_file.exists():
            seed_store(project)
        graph_once(str(self.project), project.caches)
        return self

    def start(self):
        """Does what a daemon does as it starts."""
        project = Project(self.project)
        self.runner, self.store, self.has_daemon = HoldingRunner(project, self.clock), Store(project), True
        self.pipeline = Pipeline(project, self.runner, self.clock, self.store)
        self.upkeep = Upkeep(self.pipeline)

    def stop(self):
        """Loses all that a daemon keeps in memory."""
        self.pipeline.close()
        self.runner.close()
        self.store.close()
        keeper.stop_all()
        close_kept_graphs()

    def restart(self):
        self.stop()
        self.start()
        self.tick()

    def tick(self):
        """Does what a daemon does every two seconds."""
        self.runner.complete(self.upkeep.run())

    def keep_daemon_down(self):
        """From now on events go through the hook's own entry point and runner."""
        self.stop()
        self.has_daemon = False

    def send(self, event, payload, provider="claude", cwd=None):
        route = PROVIDERS[provider].runner
        if self.has_daemon:
            request = HookRequest(PROVIDERS[provider], route, event, payload, self.hook_pid, str(self.project))
            handled = self.runner.complete(self.pipeline.handle(request))
            handled.on_delivery()
            self.runner.run_tasks()
            code, stdout, stderr = handled.output.exit_code, handled.output.stdout, handled.output.stderr
        else:
            with mock.patch.object(fallback.daemon, "heal"), mock.patch.object(fallback, "_WAIT_AT_STOP_S", 0):
                code, stdout, stderr = fallback.answer(str(cwd or self.project), route, event, payload)
        return HookResult(code, stdout.decode(), stderr.decode())


class TextCheck:
    """A personal check, named `gate`, that finds lines marked BAD in .txt files. A test can keep it under way."""

    def __init__(self, box, **settings):
        self._box = box
        script = box.home / "gate.sh"
        script.write_text('! grep -Hn BAD "$1"\n')
        check = {"command": f'sh "{script}"', "file_types": [".txt"], "timeout_ms": 100_000}
        box.configure(quality_checks={"gate": check}, **settings)

    def hold(self):
        self._box.runner.held.add("gate")

    def release(self):
        self._box.runner.held.discard("gate")
        self._box.runner.run_tasks()
