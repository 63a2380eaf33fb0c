// What a turn asks of the user or tells them, other than its answer.

import { button, el, readable } from "./dom.js";
import { attempt } from "./notices.js";
import { spelled, t } from "./words.js";

export function waitCard(chat, turn, wait, done) {
  if (wait.kind === "question") return el("p.text", {}, wait.reason);
  const act = (work) => attempt((given) => work(given).then(done));
  const decide = act((decision) => chat.decide(wait, decision));
  const yours = wait.kind === "approval" && wait.choices.includes("approve");
  const title = yours
    ? t("Confirm this action")
    : wait.kind === "approval"
      ? t("Waiting for approval")
      : t("Staff are checking this");
  const facts = Object.entries(wait.arguments).map(([name, value]) => [
    el("dt", {}, spelled(name)),
    el("dd.text", {}, readable(value)),
  ]);
  const buttons = yours
    ? [button(t("Confirm"), () => decide("approve"), "primary"), button(t("Decline"), () => decide("reject"))]
    : wait.kind === "approval" &&
      button(
        t("Withdraw the request"),
        act(() => chat.cancel(turn)),
      );
  return el(
    yours ? "div.card" : "div.card.waiting",
    { role: "group", "aria-label": title },
    el("p.title", {}, title),
    el("p.action", {}, spelled(wait.tool)),
    facts.length > 0 && el("dl", {}, facts),
    !yours && el("p.soft", {}, t("A member of staff will look at it. The answer will appear here by itself.")),
    buttons && el("div.row", {}, buttons),
  );
}

export function offerCard(chat, offer, done) {
  const scene = chat.assistant.scenes.find((it) => it.path === offer.scene);
  if (!scene) return null;
  const title = scene.title || scene.path;
  if (chat.scene === scene.path) return el("p.soft", {}, t("You are now in {title}.", { title }));
  const take = attempt(() => chat.switchScene(scene.path).then(done));
  return el(
    "div.card",
    {},
    scene.description && el("p.soft", {}, scene.description),
    el("div.row", {}, button(t("Switch to {title}", { title }), take)),
  );
}

/** Why a turn has no answer, or nothing. */
export function ending({ status, erased }) {
  if (erased) return t("This message was erased.");
  return {
    queued: t("This message is waiting its turn."),
    failed: t("Something went wrong on our side. Try again."),
    stopped: t("This was stopped by a limit or a rule."),
    cancelled: t("Stopped."),
    diverged: t("This is on hold until staff look at it."),
  }[status];
}
