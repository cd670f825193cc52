"""Asks real shells what they would complete, with the files under an installation's prefix."""

import os
import pty
import re
import select
import subprocess

from .environment import spawn

_END = "<end>"
# On Ctrl-T, each shell inserts every match, and hands the whole line to _show.
_SHOW = r"""_show() { printf '<match>%s\n' "$@"; printf '<%s>\n' end; }"""
_BASH = r"""
. /usr/share/bash-completion/bash_completion
bind 'set bell-style none'
bind '"\C-t": "\e*\C-a_show \C-m"'
"""
_ZSH = r"""
fpath=($XDG_DATA_DIRS/zsh/site-functions $fpath)
autoload -U compinit && compinit -u -D
zstyle ':completion:*' completer _all_matches _complete
zstyle ':completion:*:all-matches:*' insert true
zstyle ':completion:*' verbose false
zle -C every-match complete-word _main_complete
bindkey -e
bindkey '^X^M' every-match
bindkey -s '^T' '^X^M^A_show ^M'
"""


def _on_terminal(command, setup, lines, environment, folder):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shell = spawn(["setsid", "--ctty", *command], env=environment, cwd=folder, **streams)
    os.close(theirs)

    def exchange(keys):
        os.write(ours, keys.encode())
        shown = ""
        while _END not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 65536).decode()
        return re.findall(r"<match>(\S+)", shown)

    try:
        script = folder.parent / f"setup.{command[0]}"
        script.write_text(setup + _SHOW)
        exchange(f". {script}; _show\n")
        # The line comes back with the matches in place of its last word.
        return [exchange(f"{line}\x14")[line.count(" ") :] for line in lines]
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)


def complete(shell, prefix, lines, folder):
    """For each line, typed in `folder`, the set of words that could end it."""
    environment = {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "XDG_DATA_DIRS": f"{prefix}/share",
        "HOME": str(folder.parent),
        "TERM": "dumb",
    }
    if shell == "fish":
        script = f"for line in $argv; complete -C -- $line; echo '{_END}'; end"
        run = subprocess.run(
            ["fish", "-c", script, *lines],
            env=environment,
            cwd=folder,
            capture_output=True,
            text=True,
        )
        assert not run.stderr, run.stderr
        found = [re.findall(r"^[^\t\n]+", it, re.M) for it in run.stdout.split(_END)[:-1]]
    elif shell == "bash":
        found = _on_terminal(["bash", "--norc", "-i"], _BASH, lines, environment, folder)
    else:
        found = _on_terminal(["zsh", "-f", "-i"], _ZSH, lines, environment, folder)
    return {
        line: {it.rstrip("=/,") for it in words} for line, words in zip(lines, found, strict=True)
    }
