import { spawn } from "node:child_process";
import type { Socket } from "node:net";

/** The suffix of the shell scripts that the watchdog runs before it removes the directory that contains them. */
export const CLEANUP_SCRIPT_SUFFIX = ".cleanup";

/**
 * The watchdog's program. It reads the lines `running PID...` and `stop PID` until its standard input closes. Each PID
 * leads a session. `list_groups` adds the process groups of all descendants, because programs such as `timeout` leave
 * their parent's group. The columns of `list_processes` are the process, parent, group and (on Linux) session IDs.
 */
const WATCHDOG_SCRIPT = `
trap '' HUP INT TERM
list_processes() {
  if [ -d /proc/self ]; then cat /proc/[0-9]*/stat | sed 's/ (.*) . / /'; else ps -A -o pid= -o ppid= -o pgid=; fi
}
list_groups() {
  echo "$@"
  list_processes | awk -v roots="$*" '
    { pid[NR] = $1; parent[NR] = $2; group[NR] = $3; session[NR] = $4 }
    END {
      for (row = split(roots, ids); row > 0; row--) members[ids[row]] = groups[ids[row]] = 1
      do {
        changed = 0
        for (row = 1; row <= NR; row++) {
          if (row in visited || !(parent[row] in members || group[row] in members || session[row] in members)) continue
          changed = visited[row] = members[pid[row]] = 1
          if (!groups[group[row]]++) print group[row]
        }
      } while (changed)
    }'
}
stop_processes() {
  groups=$(list_groups "$@")
  for group in $groups; do kill -s TERM -- "-$group"; done
  sleep 1
  for group in $(list_groups $groups); do kill -s KILL -- "-$group"; done
}
running=
while read -r action pids; do
  if [ "$action" = stop ]; then stop_processes $pids & else running=$pids; fi
done
[ -z "$running" ] || stop_processes $running
wait
for script in "$1"/*${CLEANUP_SCRIPT_SUFFIX}; do /bin/sh "$script" & done
wait
rm -rf -- "$1"`;

/**
 * A shell process that stops the running commands and removes `directory` when this process ends. The kernel closes
 * the pipe to the watchdog even after SIGKILL. One watchdog serves all commands of a run. It requires POSIX.
 */
export class Watchdog {
  private readonly runningPids = new Set<number>();
  private readonly pipe: Socket;

  constructor(directory: string) {
    const child = spawn("/bin/sh", ["-c", WATCHDOG_SCRIPT, "segflow-watchdog", directory], {
      cwd: "/",
      env: { PATH: `/usr/bin:/bin:${process.env.PATH}`, LC_ALL: "C" },
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
    this.pipe = child.stdin as Socket;
    // Commands can run without a watchdog, because `runProcess` also kills a process group after its timeout.
    for (const emitter of [child, this.pipe]) emitter.on("error", () => undefined).unref();
  }

  setRunning(pid: number, isRunning: boolean): void {
    if (isRunning) this.runningPids.add(pid);
    else this.runningPids.delete(pid);
    this.pipe.write(`running ${[...this.runningPids].join(" ")}\n`);
  }

  /** Sends SIGTERM to the process `pid` and its descendants, and SIGKILL one second later. */
  stopProcess(pid: number): void {
    this.pipe.write(`stop ${pid}\n`);
  }

  close(): void {
    this.pipe.end();
  }
}
