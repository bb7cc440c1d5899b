// The Copy button of a `console` block gives the commands alone, ready to paste into a shell.

const PROMPT = /^\$ /;
const CONTINUATION_PROMPT = /^>( |$)/;

// Whether a shell would ask for another line.
function unfinished(lines) {
  const text = lines.join("\n");
  const heredoc = text.match(/(?<!<)<<-?\s*['"]?(\w+)/);
  if (heredoc) return !lines.some((line) => line.trim() === heredoc[1]);
  const unquoted = text.replace(/\\.|'[^']*'|"(\\.|[^"\\])*"|(^|\s)#[^\n]*/gs, "_");
  return /['"]|(\\|\||&&)\s*$/.test(unquoted);
}

function commandsIn(session) {
  const commands = [];
  for (const line of session.split("\n")) {
    const last = commands.at(-1);
    if (last && unfinished(last)) last.push(line.replace(CONTINUATION_PROMPT, ""));
    else if (PROMPT.test(line)) commands.push([line.replace(PROMPT, "")]);
  }
  return commands.flat().join("\n");
}

// The theme's button copies `data-copy` where there is one.
export function copyCommandsOnly(block) {
  const commands = commandsIn(block.querySelector("code").textContent);
  if (commands) block.dataset.copy = commands;
}
