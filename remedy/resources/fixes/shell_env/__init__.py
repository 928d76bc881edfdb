"""Variables and sourced scripts for all of a user's shells."""

from remedy.resources.fixes.shell_env.resource import ShellEnv

RESOURCE = ShellEnv
