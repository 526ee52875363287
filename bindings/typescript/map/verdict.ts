// The answer to "does A see B?". It is green only if someone has B on a screen, as B is now.

import { type Presence, Refusal, type Verdict } from "./api.js";
import { element, fill, make, show } from "./dom.js";
import { BAD, GOLD, GOOD } from "./look.js";

export interface Answer {
  headline: string;
  colour: string;
  causes: Verdict["causes"];
}

/** The causes that take something away from a yes, and the headline for each. */
const CAVEATS: Partial<Record<string, string>> = {
  no_client: "A would see B, but is not connected",
  late: "A should see B, but the server is late",
  backed_up: "A sees an old picture of B",
};

export function answerOf(verdict: Verdict | Refusal, a: Presence | null): Answer {
  if (verdict instanceof Refusal) {
    return { headline: "Cannot tell", colour: GOLD, causes: [{ cause: "refused", text: verdict.message, detail: null }] };
  }
  const { sees, causes } = verdict;
  if (!sees) return { headline: "A does not see B", colour: BAD, causes };
  for (const caveat of causes) {
    const headline = CAVEATS[caveat.cause];
    if (headline) return { headline, colour: GOLD, causes: [caveat, ...causes.filter((it) => it !== caveat)] };
  }
  if (a?.kind !== "player") return { headline: "B is in sight of A, which is no player", colour: GOLD, causes };
  return { headline: "A sees B", colour: GOOD, causes };
}

export function showAnswer(answer: Answer | null): void {
  const [box, wasHidden] = [element("answer"), element("answer").hidden];
  box.hidden = !answer;
  if (!answer) return;
  box.style.setProperty("--colour", answer.colour);
  show("verdict", answer.headline);
  fill("causes", answer.causes.map(({ text, detail }) => {
    const item = make("li", text);
    if (detail) item.append(make("small", detail));
    return item;
  }));
  if (wasHidden) box.scrollIntoView({ block: "nearest" });
}
