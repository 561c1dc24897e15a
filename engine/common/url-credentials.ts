/** Matches what follows the scheme of a URL and precedes its host, if it is a password or a token. */
const USER_INFO_PATTERN = /(?<=https?:\/\/)[^/?#\s"']+@|(?<=\w:\/\/)[^/:@\s]+:[^/\s]+@(?!sha256:)/g;
/** Matches the token of a Conda channel, but not a forum's `/t/TOPIC/NUMBER`. */
const CHANNEL_TOKEN_PATTERN = /\/t\/(?<=https?:\/\/[^/\s]+(\/conda)?\/t\/)[\w*-]+(?=\/(?!\d+(?![\w-])))/g;
/** Matches the value of a query parameter that grants access, as in a signed URL. */
const QUERY_SECRET_PATTERN = /(?<=[?&][\w-]{0,32}(token|sig|signature|credential|key|password)=)[^&#\s"']+/gi;

/** Removes the passwords, tokens and signatures from each URL in `text`. */
export function removeUrlCredentials(text: string): string {
  if (!text.includes("://")) return text;
  return text.replace(USER_INFO_PATTERN, "").replace(CHANNEL_TOKEN_PATTERN, "").replace(QUERY_SECRET_PATTERN, "");
}
