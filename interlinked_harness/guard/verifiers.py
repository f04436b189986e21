"""Recognises the commands that verify work, such as tests, type checks and builds."""

from interlinked_harness.core.config.policy import Verification
from interlinked_harness.core.effects import Command

# A name counts as a program, and as a task given to one of the runners.
_VERIFIERS = {
    Verification.TYPECHECK: "tsc vue-tsc tsgo mypy pyright basedpyright ty flow typecheck type-check",
    Verification.TEST: "pytest unittest tox nox jest vitest mocha ava rspec phpunit ctest nextest test tests",
    Verification.LINT: "eslint biome oxlint ruff flake8 pylint rubocop golangci-lint shellcheck clippy vet lint",
    Verification.BUILD: "webpack rollup esbuild ninja xcodebuild build compile",
    Verification.DEV_SERVER: "uvicorn nodemon dev serve start runserver",
    Verification.BROWSER: "playwright cypress puppeteer",
}
_KINDS = {name: kind for kind, names in _VERIFIERS.items() for name in names.split()}
_RUNNERS = {
    *("npm", "pnpm", "yarn", "bun", "deno", "turbo", "nx", "vite", "next", "make", "just", "task", "cargo", "go"),
    *("mvn", "mvnw", "gradle", "gradlew", "dotnet", "mix", "swift", "rails", "rake", "python", "bazel"),
}


def runs_tests(command: Command) -> bool:
    return Verification.TEST in verified_by(command)


def verified_by(command: Command) -> list[Verification]:
    if command.program in _RUNNERS:
        return [_KINDS[task] for arg in command.args[:4] if (task := arg.partition(":")[0]) in _KINDS]
    return [_KINDS[command.program]] if command.program in _KINDS and command.program != "test" else []
