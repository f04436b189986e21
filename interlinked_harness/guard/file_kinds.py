"""What a file or folder is for, as far as its name tells."""

import fnmatch
import re

from interlinked_harness.core.lazy_regex import lazy_regex


def _names(patterns: str) -> re.Pattern[str]:
    return lazy_regex(lambda: "|".join(map(fnmatch.translate, patterns.split())), re.I)


# Always safe to delete, wherever they are in the project.
CACHES = _names(
    """__pycache__ .*_cache .*-cache .cache .eslintcache .stylelintcache .tox .nox .hypothesis .ipynb_checkpoints
    .next .nuxt .astro .svelte-kit .turbo .vite .docusaurus .expo .angular .nyc_output .gradle .dart_tool .terraform
    .serverless .output .eggs *.egg-info .coverage .coverage.* htmlcov DerivedData CMakeFiles CMakeCache.txt
    .DS_Store Thumbs.db nohup.out *.pyc *.pyo *.py[[]co] *.o *.obj *.class *.tsbuildinfo
    *.log *.log.* *.tmp *.temp *.bak *.orig *.rej *.swp *.swo *~ *.pid"""
)
LITTER = _names("__pycache__ *.pyc .DS_Store Thumbs.db")  # safe to delete even outside the project
# Disposable unless git tracks something in them.
BUILD_OUTPUT = _names(
    """dist dist-* build build-* _build .build cmake-build-* out obj target coverage cache .venv .venv* venv
    tmp tmp[._-]* .tmp temp scratch logs log _site site storybook-static playwright-report test-results
    generated __generated__ Pods vendor"""
)
# Source in one project and build output in the next. Disposable if git ignores them.
MAYBE_OUTPUT = _names("lib lib-* es esm cjs umd types typings bin docs apidocs release artifacts reports .dist bundle")
# What frameworks generate, by a folder's name or by the last two names of its path. Disposable if git ignores it.
GENERATED = _names(
    """.react-router .tanstack .vinxi .nitro .solid .contentlayer .content-collections .velite .open-next .wxt .plasmo
    .quasar .umi .umi-production .rollup.cache .sst-build .aws-sam cdk.out .jekyll-metadata .stack-work .elixir_ls
    elm-stuff zig-out .cxx blob-report staticfiles static[-_]collected collected[-_]static collectstatic static[-_]root
    public/packs public/packs-test public/vite public/vite-* public/bundles static/CACHE static/webpack_bundles
    resources/_gen .vercel/output .netlify/functions-internal framework/views"""
)
# Projects with one of these compile their assets into `public/assets`. Others may keep uploads there.
COMPILES_ASSETS = ("Gemfile", "bin/rails", "symfony.lock")
UPLOADS = ("uploads", "upload", "media", "attachments", "avatars")
DEPENDENCIES = _names(
    """bower_components jspm_packages .pnpm-store .pnpm .yarn .direnv __pypackages__ .pixi .conda deps .bundle
    *.so *.dylib *.dll *.pyd *.a *.whl"""
)
# The guard lets these be deleted, but they are often someone's only copy, so they are still saved for undo.
MAYBE_WORK = _names("*.bak *.orig scratch tmp .tmp temp docs reports artifacts")
SCRATCH_FOLDERS = ("scratch", "tmp", ".tmp", "temp")
RUN_OUTPUT = _names("*.out *.err *.lock *.lck out.txt output.* stdout* stderr* err*.txt log.txt *[._-]log.txt")
BUILD_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt")
HOME_CACHES = (".cache", "Library/Caches")
# Caches of one tool, which it fills again by itself. Unlike those above, each may go as a whole.
TOOL_CACHES = (
    *(".npm", ".gradle/caches", ".gradle/daemon", ".cargo/registry", ".cargo/git", ".yarn/cache", ".yarn/berry/cache"),
    *(".pnpm-store", ".local/share/pnpm/store", "Library/pnpm/store", ".bun/install/cache", ".node-gyp", "go/pkg/mod"),
    *(".m2/repository", ".ivy2/cache", ".nuget/packages", ".pub-cache", ".composer/cache", ".conda/pkgs", ".ccache"),
    *(".terraform.d/plugin-cache", ".kube/cache", ".cocoapods/repos", "Library/Developer/Xcode/DerivedData"),
)
WORK_FOLDERS = _names(
    "src source lib app apps packages test tests docs scripts config infra migrations data db backup backups uploads"
)
SOURCE_FILES = _names(
    """*.py *.pyi *.ipynb *.ts *.tsx *.js *.jsx *.mjs *.vue *.svelte *.go *.rs *.c *.h *.cc *.cpp *.cs *.java *.kt
    *.swift *.rb *.php *.sh *.sql *.tf *.md *.tex"""
)
STATE_FILES = _names(
    ".env .env.local .env.prod* .env.dev* .env.stag* *.tfstate *.tfstate.backup *.db *.sqlite *.sqlite3"
)
DATABASES = _names("*.db *.sqlite *.sqlite3 *.db-* *.sqlite-* *.sqlite3-*")  # with their journals
CACHE_DATABASES = _names("cache.* *[._-]cache.*")
TEST_FOLDERS = _names("test tests spec e2e __tests__")
KEPT_FOR_TESTS = _names("*fixture* *golden* data testdata *backup* *dump* prod prod[._-]* *production*")
THROWAWAY = _names("test* *[._-]test[._-]* tmp* temp*")
LOCK_FILES = _names(
    """package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb deno.lock Cargo.lock go.sum
    poetry.lock uv.lock pdm.lock Pipfile.lock Gemfile.lock composer.lock Podfile.lock mix.lock flake.lock
    pubspec.lock packages.lock.json Package.resolved gradle.lockfile pixi.lock"""
)
