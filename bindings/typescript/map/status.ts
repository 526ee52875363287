// Whether what the page shows is the present, and a few words over the map when it is not.

import { type Overview, Refusal, askJson } from "./api.js";
import { element, show } from "./dom.js";

/** A server that takes longer to answer counts as hung. */
const SILENCE_MS = 2500;
/** A shorter lag shows only in the shard's own row. */
const STALL_MS = 1000;

/** `isStale` fades all that came from the server. */
function showStatus(status: string, alarm = "", isStale = false): void {
  show("status", status);
  show("alarm", alarm);
  element("status").classList.toggle("bad", alarm !== "");
  element("alarm").hidden = alarm === "";
  document.body.classList.toggle("stale", isStale);
}

function showHealth({ maps }: Overview): void {
  const [worst] = [...maps].sort((a, b) => b.behindMs - a.behindMs);
  if (!worst) {
    showStatus("no map", "The server has no map open.");
  } else if (worst.behindMs >= STALL_MS) {
    const seconds = Math.floor(worst.behindMs / 1000);
    showStatus("stalled", `A shard of ${worst.name} has been stuck for ${seconds} s. Everyone on it stands still.`);
  } else {
    showStatus("live");
  }
}

/** Asks for the overview, and shows what the answer, or the lack of one, says of the server. */
export async function checkServer(): Promise<Overview> {
  const old = "This is the last that it showed.";
  const silence = setTimeout(() => showStatus("no answer", `The server does not answer. ${old}`, true), SILENCE_MS);
  try {
    const overview = await askJson<Overview>(["maps"]);
    showHealth(overview);
    return overview;
  } catch (error) {
    if (error instanceof Refusal) showStatus("stopped", `The server says: ${error.message}`, true);
    else showStatus("offline", `The server cannot be reached. ${old}`, true);
    throw error;
  } finally {
    clearTimeout(silence);
  }
}
