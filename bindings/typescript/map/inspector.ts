// The two selected entities: what A sees, and why it does or does not see B.

import { type Entity, type Presence, Refusal, type Verdict, askJson } from "./api.js";
import { count, element, fill, make, show } from "./dom.js";
import type { Selection } from "./live.js";
import { KINDS } from "./look.js";
import { answerOf, showAnswer } from "./verdict.js";

/** An empty id selects nothing. */
type Ids = Readonly<Record<"a" | "b", string>>;

const field = (slot: keyof Ids) => element(slot) as HTMLInputElement;

function idsInAddress(): Ids {
  const given = new URLSearchParams(location.hash.slice(1));
  return { a: given.get("a") ?? "", b: given.get("b") ?? "" };
}

async function orRefusal<T>(answer: Promise<T>): Promise<T | Refusal> {
  return answer.catch((error: unknown) => {
    if (error instanceof Refusal) return error;
    throw error;
  });
}

/** The selection is kept in the page's address: it can be linked to, and Back undoes a change. */
export class Inspector {
  #ids: Ids = { a: "", b: "" };
  #found: (Selection & { map: string }) | null = null;
  #isSought = false;

  /** `goTo` brings an entity that was not picked on the map onto the screen. */
  constructor(private readonly goTo: (map: string, here: Presence) => void) {
    field("a").onchange = () => this.#select({ ...this.#ids, a: field("a").value.trim() }, true);
    field("b").onchange = () => this.#select({ ...this.#ids, b: field("b").value.trim() });
    element("clear").onclick = () => this.clear();
    element("swap").onclick = () => this.#select({ a: this.#ids.b, b: this.#ids.a });
    addEventListener("hashchange", () => this.#show(idsInAddress(), true));
    this.#show(idsInAddress(), true);
  }

  /** The first pick is A, and it stays until it is cleared. Each later one is B. */
  pick(id: string): void {
    const { a } = this.#ids;
    if (id !== a) this.#select(a ? { a, b: id } : { a: id, b: "" });
  }

  clear(): void {
    this.#select({ a: "", b: "" });
  }

  #select(ids: Ids, isSought = false): void {
    if (ids.a === this.#ids.a && ids.b === this.#ids.b) return;
    const given = Object.entries(ids).filter(([, id]) => id !== "");
    history.pushState(null, "", `#${new URLSearchParams(given).toString()}`);
    this.#show(ids, isSought);
  }

  #show(ids: Ids, isSought: boolean): void {
    const isNewA = ids.a !== this.#ids.a;
    this.#ids = ids;
    [field("a").value, field("b").value] = [ids.a, ids.b];
    element("second").hidden = element("clear").hidden = !ids.a;
    element("swap").hidden = !ids.b;
    showAnswer(null);
    if (!isNewA) return;
    [this.#found, this.#isSought] = [null, isSought];
    element("facts").hidden = element("trouble").hidden = true;
    if (ids.a) element("who").scrollIntoView({ block: "nearest" });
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
    const here = a instanceof Refusal ? null : a.here;
    const answer = verdict && answerOf(verdict, here);
    element("facts").hidden = !here;
    element("trouble").hidden = Boolean(here);
    if (a instanceof Refusal || !here) {
      show("trouble", a instanceof Refusal ? a.message : "It waits to respawn, or is between two maps.");
      this.#found = null;
      showAnswer(answer);
      return;
    }
    fill("facts", factsOf(a.map, here).flatMap(([name, value]) => [make("dt", name), make("dd", value)]));
    const other = b instanceof Refusal || b?.map !== a.map ? null : b.here;
    showAnswer(answer);
    this.#found = { map: a.map, a: here, held: new Set(here.held), b: other, colour: answer?.colour ?? "" };
    if (this.#isSought) this.goTo(a.map, here);
    this.#isSought = false;
  }
}

function factsOf(map: string, it: Presence): [string, string][] {
  const kinds = KINDS.map(({ name }, code) => [name, it.kinds[code] ?? 0] as const).filter(([, number]) => number > 0);
  const [isIn, sees] = it.layers;
  const facts: [string, string | null | false][] = [
    ["Kind", it.client ? `${it.kind}, ${it.client === "none" ? "not connected" : it.client}` : it.kind],
    ["State", it.state],
    ["At", `${it.pos.join(", ")} on ${map}, shard ${it.shard}`],
    ["Sight", `${count(it.window[2])} × ${count(it.window[3])} px`],
    [it.client === "none" ? "Would see" : "In view", kinds.map(([name, number]) => `${count(number)} ${name}${number > 1 ? "s" : ""}`).join(", ") || "no one"],
    ["Not told of", it.withheldCount > 0 && `${count(it.withheldCount)}, ringed`],
    ["Cap", it.cap !== null && count(it.cap)],
    ["Pins", it.pins > 0 && count(it.pins)],
    ["Layers", (isIn !== 1 || sees !== 1) && `in 0b${isIn.toString(2)}, sees 0b${sees.toString(2)}`],
  ];
  return facts.filter((fact): fact is [string, string] => Boolean(fact[1]));
}
