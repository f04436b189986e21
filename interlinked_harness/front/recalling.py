"""Finds the earlier failure that is most like a new one, so that the agent can hear how it was fixed."""

import asyncio

import msgspec

from interlinked_harness.checks.findings import NotChecked
from interlinked_harness.checks.history import learning as history
from interlinked_harness.checks.history import lexical, sentence_model
from interlinked_harness.core.config.schema import ErrorMemorySettings
from interlinked_harness.core.jobs import Job
from interlinked_harness.front.storage import Storage
from interlinked_harness.supervisor.supervisor import Supervisor

_DEADLINE_S = 30.0


async def recall(
    question: history.Question, settings: ErrorMemorySettings, supervisor: Supervisor, storage: Storage
) -> None:
    message, candidates = history.wording_of(question.finding), [each.message for each in question.candidates]
    closest: int | NotChecked | None = NotChecked("")
    if settings.similarity == "embedding":
        asked = msgspec.msgpack.encode(
            sentence_model.Comparison(str(sentence_model.folder_of(settings.model_folder)), message, candidates)
        )
        result = await supervisor.submit(Job("similarity", "closest", question.debt.agent.key, asked, _DEADLINE_S))
        closest = (
            result if isinstance(result, NotChecked) else msgspec.msgpack.decode(result, type=int | NotChecked | None)
        )
    problem = ""
    if isinstance(closest, NotChecked):
        problem, closest = closest.cause, await asyncio.to_thread(lexical.closest, message, candidates)
    await storage.write(history.tell_fix, question, closest, problem)
