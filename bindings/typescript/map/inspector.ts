// The two selected entities: what A sees, and why it does or does not see B.

import { type Entity, type Presence, Refusal, type Verdict, askJson } from "./api.js";
import { count, element, fill, make, show } from "./dom.js";
import type { Selection } from "./live.js";
import { BAD, GOLD, GOOD, KINDS } from "./look.js";

export type Slot = "a" | "b";

const field = (slot: Slot) => element(slot) as HTMLInputElement;

async function orRefusal<T>(answer: Promise<T>): Promise<T | Refusal> {
  return answer.catch((error: unknown) => {
    if (error instanceof Refusal) return error;
    throw error;
  });
}

export class Inspector {
  #ids = { a: "", b: "" };
  #found: (Selection & { map: string }) | null = null;
  #isSought = false;

  /** `goTo` brings an entity whose id was typed onto the screen. */
  constructor(private readonly goTo: (map: string, here: Presence) => void) {
    for (const slot of ["a", "b"] as const) {
      field(slot).onchange = () => {
        this.select(slot, field(slot).value.trim());
        this.#isSought = slot === "a";
      };
    }
  }

  /** An empty id selects nothing. */
  select(slot: Slot, id: string): void {
    this.#ids = slot === "a" && !id ? { a: "", b: "" } : { ...this.#ids, [slot]: id };
    [field("a").value, field("b").value] = [this.#ids.a, this.#ids.b];
    element("second").hidden = !this.#ids.a;
    element("answer").hidden = true;
    if (slot === "b") return;
    this.#found = null;
    element("facts").hidden = element("trouble").hidden = true;
  }

  on(map: string): Selection | null {
    return this.#found?.map === map ? this.#found : null;
  }

  async refresh(): Promise<void> {
    const ids = this.#ids;
    if (!ids.a) return;
    const [a, b, verdict] = await Promise.all([
      orRefusal(askJson<Entity>(["entities", ids.a])),
      ids.b ? orRefusal(askJson<Entity>(["entities", ids.b])) : null,
      ids.b ? orRefusal(askJson<Verdict>(["entities", ids.a, "sees", ids.b])) : null,
    ]);
    if (ids !== this.#ids) return;
    showVerdict(verdict);
    const here = a instanceof Refusal ? null : a.here;
    element("facts").hidden = !here;
    element("trouble").hidden = Boolean(here);
    if (a instanceof Refusal || !here) {
      show("trouble", a instanceof Refusal ? a.message : "It waits to respawn, or is between two maps.");
      this.#found = null;
      return;
    }
    fill("facts", factsOf(a.map, here).flatMap(([name, value]) => [make("dt", name), make("dd", value)]));
    const other = b instanceof Refusal || b?.map !== a.map ? null : b.here;
    const sees = !(verdict instanceof Refusal) && Boolean(verdict?.sees);
    this.#found = { map: a.map, a: here, held: new Set(here.held), b: other, sees };
    if (this.#isSought) this.goTo(a.map, here);
    this.#isSought = false;
  }
}

function factsOf(map: string, it: Presence): [string, string][] {
  const kinds = KINDS.map(({ name }, code) => [name, it.kinds[code] ?? 0] as const).filter(([, number]) => number > 0);
  const [isIn, sees] = it.layers;
  const facts: [string, string | null | false][] = [
    ["Kind", it.client ? `${it.kind}, ${it.client === "none" ? "no client" : it.client}` : it.kind],
    ["State", it.state],
    ["At", `${it.pos.join(", ")} on ${map}, shard ${it.shard}`],
    ["Window", `${count(it.window[2])} × ${count(it.window[3])} px`],
    ["In view", kinds.map(([name, number]) => `${count(number)} ${name}${number > 1 ? "s" : ""}`).join(", ") || "no one"],
    ["Not told of", it.withheldCount > 0 && `${count(it.withheldCount)}, ringed`],
    ["Cap", it.cap !== null && count(it.cap)],
    ["Pins", it.pins > 0 && count(it.pins)],
    ["Layers", (isIn !== 1 || sees !== 1) && `in 0b${isIn.toString(2)}, sees 0b${sees.toString(2)}`],
  ];
  return facts.filter((fact): fact is [string, string] => Boolean(fact[1]));
}

function showVerdict(verdict: Verdict | Refusal | null): void {
  element("answer").hidden = !verdict;
  if (!verdict) return;
  const [headline, colour, causes] = verdict instanceof Refusal
    ? ["Cannot tell", GOLD, [{ text: verdict.message }]]
    : [verdict.sees ? "A sees B" : "A does not see B", verdict.sees ? GOOD : BAD, verdict.causes];
  element("answer").style.setProperty("--colour", colour);
  show("verdict", headline);
  fill("causes", causes.map(({ text }) => make("li", text)));
}
