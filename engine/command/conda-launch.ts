import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import { CommandError } from "./command-error.ts";
import { buildIsolatedEnvironment, type Launch, type LaunchRequest } from "./launch.ts";

const SHELL_PATTERN = /^(ba|da|z)?sh$/;
/** Sources the packages' activation scripts as `conda activate` does, so that a compute node needs no Conda. */
const ACTIVATION_SCRIPT = `segflow_activate() {
  for segflow_script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
    if [ -f "$segflow_script" ]; then . "$segflow_script"; fi
  done
}
segflow_activate >&2
exec "$@"`;
/** Variables that hide the user's own packages and start-up files, even if the step inherits `HOME`. */
const ISOLATING_VARIABLES = {
  PYTHONNOUSERSITE: "1",
  R_LIBS_USER: "/dev/null",
  R_PROFILE_USER: "/dev/null",
  R_ENVIRON_USER: "/dev/null",
};

/** Returns the variables that packages declare in `etc/conda/env_vars.d`. */
function readPackageVariables(prefix: string): Record<string, string> {
  const directory = join(prefix, "etc/conda/env_vars.d");
  const names = existsSync(directory) ? readdirSync(directory).sort() : [];
  return Object.assign({}, ...names.map((name) => JSON.parse(readFileSync(join(directory, name), "utf8"))));
}

/** Throws if the program `name`, or the interpreter of the script `name`, would come from outside `prefix`. */
function assertProvidedByEnvironment(name: string, prefix: string, directory: string): void {
  if (isAbsolute(name)) return;
  let program = name;
  if (name.includes("/")) {
    const path = join(directory, name);
    const shebang = existsSync(path) && /^#!\s*(?:\S*\/env\s+(?:-\S+\s+)*)?(\S+)/.exec(readFileSync(path, "latin1"));
    if (!shebang) return;
    program = shebang[1];
  }
  if (SHELL_PATTERN.test(basename(program))) return;
  if (isAbsolute(program))
    throw new CommandError(
      `The script ${name} would run with ${program}, which is outside its Conda environment. Start it with "#!/usr/bin/env ${basename(program)}".`,
    );
  if (!existsSync(join(prefix, "bin", program)))
    throw new CommandError(`The Conda environment has no program "${program}". Add its package under "conda".`);
}

/** Returns the launch of a command in the activated Conda environment `prefix`. */
export function createCondaLaunch(request: LaunchRequest, prefix: string): Launch {
  const { commandLine, directory } = request;
  if (!existsSync(join(prefix, "conda-meta")))
    throw new CommandError(
      `The Conda environment ${prefix} is missing on this machine, or was removed during the run.`,
    );
  assertProvidedByEnvironment(commandLine[0], prefix, directory);
  const env = buildIsolatedEnvironment(request, {
    ...ISOLATING_VARIABLES,
    ...readPackageVariables(prefix),
    HOME: directory,
    TMPDIR: directory,
    PATH: "/usr/bin:/bin",
  });
  // Many activation scripts use features of Bash.
  const shell = existsSync("/bin/bash") ? ["/bin/bash", "--norc"] : ["/bin/sh"];
  return {
    program: shell[0],
    args: [...shell.slice(1), "-c", ACTIVATION_SCRIPT, "sh", ...commandLine],
    env: { ...env, CONDA_PREFIX: prefix, PATH: `${prefix}/bin:${env.PATH}` },
  };
}
