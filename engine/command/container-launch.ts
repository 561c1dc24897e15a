import { randomUUID } from "node:crypto";
import { basename, join, posix } from "node:path";
import { buildIsolatedEnvironment, type ContainerLaunchRequest, type Launch } from "./launch.ts";

/** The path of the working directory inside a container. */
const WORKING_DIRECTORY = "/segflow";
/** Matches the variables that locate a runtime's programs, settings, storage and daemon. */
const RUNTIME_VARIABLE_PATTERN =
  /^(PATH|HOME|USER|TMPDIR|DBUS_SESSION_BUS_ADDRESS|SSH_AUTH_SOCK|(APPTAINER|SINGULARITY)_(TMP|CACHE|CONFIG)DIR|(LD|XDG|DOCKER|PODMAN|CONTAINERS?)_\w+)$/;

/** Returns the option that mounts `source` at `target`. Its value is CSV, in which a path may contain any character. */
function formatMount(source: string, target: string, isReadOnly: boolean): string {
  const fields = [`source=${source}`, `destination=${target}`].map((field) => `"${field.replaceAll('"', '""')}"`);
  return `--mount=${["type=bind", ...fields, ...(isReadOnly ? ["readonly"] : [])].join(",")}`;
}

const listInputMounts = ({ readOnlyNames, directory }: ContainerLaunchRequest) =>
  readOnlyNames.map((name) => formatMount(join(directory, name), posix.join(WORKING_DIRECTORY, name), true));

function createApptainerLaunch(request: ContainerLaunchRequest, variables: Record<string, string>): Launch {
  const { program, image, hasGpus } = request.container;
  const prefix = basename(program).includes("singularity") ? "SINGULARITYENV_" : "APPTAINERENV_";
  // Variables are passed through the runtime's environment, because other users can read its command line.
  const env = Object.fromEntries(Object.entries(variables).map(([name, value]) => [prefix + name, value]));
  const args = [
    ...["--silent", "exec", "--containall", "--no-privs", "--no-eval", "--no-mount=hostfs"],
    // `--home` splits its value at colons, so the working directory is given by a relative path.
    ...[`--home=.:${WORKING_DIRECTORY}`, `--pwd=${WORKING_DIRECTORY}`],
    // Without `--workdir`, /tmp is a memory file system of 64 MB.
    `--workdir=${request.context.createTemporaryDirectory()}`,
    ...listInputMounts(request),
    ...(hasGpus ? ["--nv"] : []),
  ];
  return { program, args: [...args, image, ...request.commandLine], env };
}

function createEngineLaunch(request: ContainerLaunchRequest, variables: Record<string, string>): Launch {
  const { kind, program, image, isRootless, hasGpus } = request.container;
  const [entrypoint, ...commandArgs] = request.commandLine;
  const name = `segflow-${randomUUID()}`;
  // A value is on the command line only if it would reconfigure the engine's client through the environment.
  const { inline = [], inherited = [] } = Object.groupBy(
    Object.entries({ HOME: WORKING_DIRECTORY, ...variables }),
    ([variable]) => (RUNTIME_VARIABLE_PATTERN.test(variable) ? "inline" : "inherited"),
  );
  const args = [
    ...["run", "--rm", `--name=${name}`, "--pull=never", "--network=host", "--log-driver=none"],
    ...["--cap-drop=all", "--security-opt=label=disable"],
    `--user=${isRootless ? "0:0" : `${process.getuid?.() ?? 0}:${process.getgid?.() ?? 0}`}`,
    formatMount(request.directory, WORKING_DIRECTORY, false),
    ...listInputMounts(request),
    `--workdir=${WORKING_DIRECTORY}`,
    ...inline.map(([variable, value]) => `--env=${variable}=${value}`),
    ...inherited.map(([variable]) => `--env=${variable}`),
    ...(hasGpus ? [kind === "podman" ? "--device=nvidia.com/gpu=all" : "--gpus=all"] : []),
    `--entrypoint=${entrypoint}`,
  ];
  return {
    program,
    args: [...args, image, ...commandArgs],
    env: Object.fromEntries(inherited),
    // The container is a child of the engine, so stopping the client does not stop it.
    cleanupCommand: [program, "rm", "--force", ...(kind === "podman" ? ["--time=0"] : []), name],
  };
}

/** Returns the launch of a command in a container that sees the working directory, with its inputs read-only. */
export function createContainerLaunch(request: ContainerLaunchRequest): Launch {
  const variables = buildIsolatedEnvironment(request, { TMPDIR: WORKING_DIRECTORY });
  const createLaunch = request.container.kind === "apptainer" ? createApptainerLaunch : createEngineLaunch;
  const launch = createLaunch(request, variables);
  const runtimeEnv = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => RUNTIME_VARIABLE_PATTERN.test(name)),
  );
  const assignments = Object.entries(runtimeEnv).map(([name, value]) => `${name}=${value}`);
  return {
    ...launch,
    env: { ...runtimeEnv, ...launch.env },
    cleanupCommand: launch.cleanupCommand && ["env", ...assignments, ...launch.cleanupCommand],
  };
}
