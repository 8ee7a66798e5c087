"""Checks and steps for stories in which the commands really run."""

from support.scenes import Scene

NO_ANY = {"on": "edit", "paths": ["*.ts"], "pattern": r":\s*any\b"}
GENERATED = {"on": "edit", "paths": ["src/generated/**"]}
TESTS_FIRST = {"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"ran": ["pnpm test"]}}
TESTS_BEFORE_STOP = {"on": "stop", "after": ["src/**"], "needs": {"ran": ["pnpm test"]}}
MIGRATION = {**TESTS_FIRST, "needs": {"changed": ["db/migrations/**"]}}
ANY, FINE = "let a: any", "let b = 1"
STOP, COMMIT = {"stop": "Done."}, "git commit -am work"


def typed(text, name="src/cart.ts"):
    return {"run": f"python3 -S - <<'EOF'\nopen('{name}', 'a').write('{text}\\n')\nEOF"}


def generated(text, name="src/cart.ts", command="pnpm codegen"):
    """A program that names no file."""
    return {"run": f"TEXT='{text}' {command}", "into": name}


def by_hand(text, name="src/cart.ts"):
    return {"user_runs": f"echo '{text}' >> {name}"}


class DiskScene(Scene):
    def call(self, step):
        self.world.env["INTO"] = step.get("into", "")
        return super().call(step)
