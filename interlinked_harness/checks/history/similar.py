"""Finds the earlier failure that is most like a new one, so that the agent can hear how it was fixed."""

from functools import partial

from interlinked_harness.checks.history import learning, lexical, sentence_model
from interlinked_harness.checks.pools import SIMILARITY_POOL, SimilarityRequest
from interlinked_harness.core.jobs import Job, NotChecked
from interlinked_harness.core.stage import Context

_DEADLINE_S = 30.0


async def tell_similar_fix(question: learning.Question, context: Context) -> None:
    """Compare by meaning if the config asks for that and the model can be used, and otherwise by shared words."""
    settings = context.config.current.settings.error_memory
    message, candidates = learning.wording_of(question.finding), [each.message for each in question.candidates]
    closest: int | NotChecked | None = NotChecked("")
    if settings.similarity == "embedding":
        request = SimilarityRequest(str(sentence_model.folder_of(settings.model_folder)), message, candidates)
        job = Job(SIMILARITY_POOL, request, "closest", question.pending.agent.key, _DEADLINE_S)
        closest = await context.runner.run(job)
    problem = ""
    if isinstance(closest, NotChecked):
        problem, closest = closest.cause, await context.runner.in_thread(partial(lexical.closest, message, candidates))
    await context.store.write(learning.tell_fix, question, closest, problem, context.clock.now())
