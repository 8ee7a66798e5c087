"""By what means a call is taken to change files."""

import pytest

from oncetold.checks.call_log import BUILD, GIT, PROGRAM, TYPED
from oncetold.checks.examples import EXAMPLE_ROOT
from oncetold.checks.workspace import Workspace
from oncetold.checks.writers import Writers
from oncetold.clients.actions import Run, ToolCall

MEANS = {
    "": ["ls | sort", "git diff > /dev/null", "sed -n 1p a", "pnpm --filter web test | tee log", "python -m pytest"],
    TYPED: [
        "uv run python - <<'EOF'\nx\nEOF",
        "echo x | python3",
        "node --input-type=module -e x",
        "ruby -pi -e x a",
        "find . -exec sed -i s/a/b/ {} +",
        "gawk -i inplace 1 a",
        "bash -c 'jq . a > b'",
        "cat > fix.py <<'EOF'\nx\nEOF\npython fix.py",
        "git checkout -b x && patch -p1 < p",
        "python3 < fix.py",
        "php -r x",
        "git stash list; ls | xargs sed -i s/a/b/",
        "ls | xargs sed -i s/a/b/ && git reset -q HEAD a",
    ],
    PROGRAM: [
        "alembic revision -m test",
        "pnpm add vitest",
        "python scripts/generate.py -c x",
        "python -m grpc_tools.protoc",
        "git ls-files | xargs prettier --write",
        "pnpm codegen > log",
        "jest -u",
        "git pull && pnpm codegen",
        "pnpm lint --fix",
        "ts-node -r tsconfig-paths/register scripts/generate.ts",
    ],
    BUILD: ["pnpm run build | tee log", "cargo check", "npx tsc", "git switch main && pnpm lint"],
    GIT: [
        "git pull && pnpm install",
        "git pull; pnpm codegen",
        "git stash pop && pnpm codegen",
        "git restore a",
        "git reset HEAD~1 && pnpm install",
        "gh pr checkout 1",
    ],
}


@pytest.mark.parametrize(("means", "script"), [(means, script) for means in MEANS for script in MEANS[means]])
def test_the_means_of_a_script(means, script):
    call = ToolCall("Bash", {}, [Run(script, EXAMPLE_ROOT)])
    assert Writers(call, Workspace(EXAMPLE_ROOT)).means == means
