// Everything from the server or from a file goes into the page as text, never as markup.
"use strict";

const SHOWN = 200;
const part = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
let file = null;
let idsShown = "";
let latest = 0;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

async function ask(path, options = {}) {
  const token = part("token").value;
  const headers = { ...options.headers, ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers });
  if (response.status === 401) {
    part("sign-in").hidden = false;
    throw new Error(token ? "That is not this server's token." : "");
  }
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

function reporting(action) {
  return async (event) => {
    event?.preventDefault();
    part("error").hidden = true;
    try {
      await action(event);
    } catch (error) {
      part("status").textContent = "";
      part("error").textContent = error.message;
      part("error").hidden = !error.message;
      part("error").scrollIntoView({ block: "nearest" });
    }
  };
}

async function showModel() {
  const model = await (await ask("model")).json();
  const task = model.positive === null ? `tells ${model.classes.length} classes apart` : `detects ${model.label ?? "class"} = ${model.positive}`;
  const source = model.sources?.length ? ` of ${model.sources.map((each) => each.name).join(", ")}` : "";
  part("name").textContent = model.file;
  part("about").textContent = `A ${model.model} model that ${task}, trained on ${count(model.rows)} rows${source}.`;
  const names = { macro_f1: "Macro-F1", false_alarm_rate: "False alarms", recall: "Recall", roc_auc: "ROC-AUC" };
  const tiles = Object.entries(names).filter(([key]) => model.validation?.[key] != null).map(([key, name]) => {
    const value = model.validation[key];
    const tile = element("div", "");
    tile.append(element("dt", name), element("dd", key === "false_alarm_rate" ? `${(100 * value).toFixed(1)}%` : value.toFixed(3)));
    return tile;
  });
  part("scores").replaceChildren(...tiles);
  part("scored-on").textContent = model.validation
    ? `On ${count(model.validation.rows)} distinct rows held out in training. Later traffic usually scores lower.`
    : "It had too few rows to be scored.";
  part("columns").textContent = model.columns.map((column) => column.name).join(", ");
  part("sign-in").hidden = true;
  part("ready").hidden = false;
}

function post(parameters, accept) {
  const ids = part("ids").value.split(",").map((name) => name.trim()).filter(Boolean);
  const query = new URLSearchParams([["trial", "1"], ...parameters, ...ids.map((name) => ["id", name])]);
  return ask(`predict?${query}`, { method: "POST", body: file, headers: { "content-type": "text/csv", accept } });
}

async function score(chosen) {
  if (!chosen) return;
  const turn = ++latest;
  file = chosen;
  idsShown = part("ids").value;
  part("result").hidden = true;
  part("status").textContent = `Scoring ${file.name}…`;
  const answer = await (await post([["reasons", 3]], "application/json")).json();
  if (turn !== latest) return;
  const ids = Object.entries(answer.ids ?? {});
  const headings = ["Row", ...ids.map(([name]) => name), "Prediction", "Score", "Reasons"];
  const rows = answer.alerts.slice(0, SHOWN).map((place) => {
    const texts = [count(place + 1), ...ids.map(([, values]) => values[place] ?? ""), answer.predictions[place], answer.scores[place].toFixed(2)];
    const reasons = element("td", "", "wrap");
    reasons.append(...answer.reasons[place].map((each) => element("span", `${each.column} = ${each.value ?? ""} (+${each.moved.toFixed(2)})`, "reason")));
    const cells = [...texts.map((text) => element("td", text, "left")), reasons];
    cells.forEach((cell, index) => (cell.dataset.label = headings[index]));
    const row = element("tr", "");
    row.append(...cells);
    return row;
  });
  part("headings").replaceChildren(...headings.map((name) => element("th", name, "left")));
  part("alerts").replaceChildren(...rows);
  const cut = answer.alerts.length > SHOWN ? ` The first ${SHOWN} are shown.` : "";
  part("status").textContent = `${file.name}: ${count(answer.alerts.length)} alerts in ${count(answer.scores.length)} rows.${cut}`;
  part("result").hidden = false;
  await showModel(); // it may have been swapped
}

async function download() {
  const link = element("a", "");
  link.href = URL.createObjectURL(await (await post([], "text/csv")).blob());
  link.download = "scores.csv";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

part("sign-in").addEventListener("submit", reporting(showModel));
part("file").addEventListener("change", reporting(() => score(part("file").files[0])));
part("ids").addEventListener("change", reporting(() => part("ids").value === idsShown || score(file)));
part("download").addEventListener("click", reporting(download));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", reporting((event) => score(event.dataTransfer.files[0])));
reporting(showModel)();
