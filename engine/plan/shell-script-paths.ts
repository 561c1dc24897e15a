import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import type { SourceLocation } from "../common/diagnostics.ts";
import { quoteShellArgument } from "../common/format.ts";
import { isContainedRelativePath, isFile } from "../pipeline/paths.ts";
import { isExecutableFile } from "./program-resolver.ts";
import type { WorkingDirectoryFiles } from "./working-directory-files.ts";

/** Matches an unquoted word. A word also ends at `=`, so that the path in `--input=PATH` is a word. */
const WORD_PATTERN = /(?:\\.|[^\s"'`;|&<>()=\\])+/g;
/** Matches a comment, a quoted string or an unquoted word. */
const TOKEN_PATTERN = new RegExp(String.raw`(?<!\S)#.*|'[^']*'|"(?:\\[^]|[^"\\])*"|${WORD_PATTERN.source}`, "g");
/** Matches a word that may precede a simple command's program: an assignment, a keyword, a wrapper or an option. */
const PREFIX_WORD_PATTERN =
  /^(\w+=.*|[-\d].*|[!{]|if|then|elif|else|do|while|until|(.*\/)?(env|exec|mpirun|nice|nohup|srun|time|timeout|xargs))$/;
const INTERPRETER_PATTERN = /^(\.|source|(.*\/)?((ba|da|z)?sh|python[\d.]*|Rscript|julia|node|perl|ruby|java))$/;
const ROOT_VARIABLE = "segflow_working_directory";

/**
 * Returns whether the script executes the file at `path`, where `precedingText` is the script up to that word. Such a
 * file runs from its original path, where it finds its libraries.
 */
function isProgramWord(path: string, precedingText: string): boolean {
  if (/>\s*$/.test(precedingText.slice(-100))) return false;
  if (/\/bin\/[^/]+$/.test(path) && isExecutableFile(path)) return true;
  const simpleCommand = precedingText
    .replaceAll("\\\n", " ")
    .split(/[;|&(`\n]/)
    .at(-1) as string;
  if (/\S$/.test(simpleCommand)) return false;
  const words = simpleCommand.split(/\s+/).filter((word) => word && !PREFIX_WORD_PATTERN.test(word));
  return words.length === 0 ? isExecutableFile(path) : words.length === 1 && INTERPRETER_PATTERN.test(words[0]);
}

/**
 * Adds each file and directory that the shell `script` names literally to `files`, and returns the script with the
 * paths that lead out of the working directory replaced by those of the copies.
 */
export function rewriteShellScript(script: string, location: SourceLocation, files: WorkingDirectoryFiles): string {
  for (const [, operands] of script.matchAll(/\bmkdir\b([^;|&\n]*)/g))
    for (const operand of operands.match(WORD_PATTERN) ?? [])
      if (isContainedRelativePath(operand)) files.reserveDirectory(operand);
  const changesDirectory = /(?<![^\s;|&(])(cd|pushd)\s/.test(script);

  /** Returns the shell text for `name` at a position inside the quotation mark `quote`, which is empty if unquoted. */
  const formatStagedPath = (name: string, quote: string) => {
    const text = (changesDirectory ? `"$${ROOT_VARIABLE}"/` : "") + quoteShellArgument(name);
    return text === name ? text : quote + text + quote;
  };

  const rewriteWord = (word: string, quote: string, offset: number, acceptsDirectory: boolean) => {
    const unescaped = quote ? word : word.replace(/\\(.)/g, "$1");
    const text = quote === "'" ? word : unescaped.replace(/^(~|\$HOME|\$\{HOME\})(?=\/.)/, homedir);
    // After `cd`, such a path is relative to a subdirectory of the working directory.
    if (changesDirectory && text.startsWith("../")) return word;
    const [, directory, pattern] = (!quote && /^([^*?[$]*\/)([^/$]*[*?[][^$]*)$/.exec(text)) || [];
    const globDirectory =
      pattern && !isContainedRelativePath(directory) && files.addGlobMatches(directory, pattern, location);
    if (globDirectory) return `${formatStagedPath(globDirectory, quote)}/${pattern.replaceAll(" ", "\\ ")}`;
    const stagedPath = files.addIfUserPath(text, location, acceptsDirectory);
    if (stagedPath === text) return word;
    const runsInPlace = isAbsolute(text) && isFile(text) && isProgramWord(text, script.slice(0, offset));
    return runsInPlace ? word : formatStagedPath(stagedPath, quote);
  };

  const rewritten = script.replace(TOKEN_PATTERN, (token, offset: number) => {
    if (token.startsWith("#")) return token;
    const quote = /^["']/.exec(token)?.[0] ?? "";
    // A word that is joined to a quoted string or a substitution, as in `"$1"/data`, is only part of a path.
    const isJoined = /["')]/.test(script[offset - 1] ?? "") || /["']/.test(script[offset + token.length] ?? "");
    if (!quote) return isJoined ? token : rewriteWord(token, quote, offset, true);
    const content = token.slice(1, -1);
    const path = isJoined ? content : rewriteWord(content, quote, offset, true);
    if (path !== content || !/[\s"'=(]/.test(content)) return quote + path + quote;
    // A string may be the source code of another program, in which a word such as `/data/` is not a directory.
    return quote + content.replace(WORD_PATTERN, (word) => rewriteWord(word, quote, offset + 1, false)) + quote;
  });
  return changesDirectory && rewritten !== script ? `${ROOT_VARIABLE}=$PWD; ${rewritten}` : rewritten;
}
