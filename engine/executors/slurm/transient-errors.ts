/**
 * Phrases of the messages in Slurm's `slurm_errno.c`, and of the system's `strerror`, after which the same request may
 * succeed. General words such as "try again" are not listed, because sites use them in permanent rejections.
 */
const TRANSIENT_PHRASES = [
  // The request or its reply was lost.
  "Unable to contact slurm controller",
  "Communication (connection|shutdown) failure",
  "Message (send|receive) failure",
  "Unexpected (message received|missing socket)",
  "Socket timed out",
  "Connection (timed out|refused|reset|rejected|forced closed)",
  "Zero Bytes were transmitted",
  "Header lengths are longer",
  "Insane message length",
  "Unable to process (incoming|outgoing)",
  "(Read|Write) would block",
  "delayed socket error",
  "Broken pipe",
  "Transport endpoint is not connected",
  "No route to host",
  "Network is (unreachable|down)",
  "Interrupted system call",
  "Operation now in progress",
  // The controller, its database or the authentication daemon is restarting or overloaded.
  "in standby mode",
  "Process is shutting down",
  "Rate limit exceeded",
  "Resource temporarily unavailable",
  "temporarily (unable to accept job|disabled)",
  "Requested operation is presently disabled",
  "Protocol authentication error",
  "Invalid authentication credential",
  "Authentication credential expired",
  "Unable to connect to database",
  "I/O error writing script",
  // A limit on the number of jobs has been reached.
  "MaxJobCount limit reached",
  "Unable to create job record",
  "Slurm job queue full",
  "(Max|Grp)SubmitJob",
  // The resources are busy or under maintenance.
  "System submissions disabled",
  "Required partition not available",
  "Partition in DOWN state",
  "Requested partition configuration not available now",
  "Required node not available",
  "Requested nodes are busy",
  "Requested reservation (is in use|not usable now)",
  "due to maintenance reservation",
  "Licenses currently unavailable",
  "Required ports are in use",
  "Waiting for burst buffer",
  "Max powered up nodes reached",
];
const TRANSIENT_PATTERN = new RegExp(TRANSIENT_PHRASES.join("|"), "i");

/** Returns whether a Slurm command that printed the error `message` may succeed when it is retried. */
export const isTransientMessage = (message: string) => TRANSIENT_PATTERN.test(message);
