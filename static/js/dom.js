export const byId = (id) => document.getElementById(id);

/** Strings among the children stay text. An attribute that is false or missing is left out. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) made.setAttribute(name, value);
  }
  made.append(...children.filter(Boolean));
  return made;
}

/** Only for HTML that the server rendered. */
export function fragment(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** A message of ours as nodes, with what it puts in backticks set as code. */
export const coded = (message) => message.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 ? element("code", {}, piece) : piece));

export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** A storage may be blocked or full, and even naming it may throw. */
const keptIn = (storage) => ({
  get(key) {
    try {
      return JSON.parse(window[storage].getItem(key));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      if (value) window[storage].setItem(key, JSON.stringify(value));
      else window[storage].removeItem(key);
    } catch {
      // It then lasts as long as the page.
    }
  },
});

export const saved = keptIn("localStorage");
export const savedInTab = keptIn("sessionStorage");

/** Loads the stylesheet that a part names, when that part is first used. */
export const styled = ({ dataset }) =>
  new Promise((done) => document.head.append(element("link", { rel: "stylesheet", href: dataset.style, onload: done, onerror: done })));
