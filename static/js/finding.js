// What the palette offers for a text. It is loaded with the first search.
import { api } from "./api.js";
import { matcher } from "./matching.js";

const link = (label, hint, href) => ({ label, hint, choose: () => location.assign(href) });

/** Places come before commands, and Enter runs a command unpicked only when a slash was typed for it. */
export async function everythingFor(typed, { chatsOnly, projects, sources }) {
  const chats = (await api("GET", `/chats?search=${encodeURIComponent(typed)}`))
    .filter((chat) => chat.title)
    .map((chat) => link(chat.title, `Chat in ${chat.project_name}`, `/chats/${chat.id}`));
  if (chatsOnly) return chats;
  const matches = matcher(typed);
  const fits = ({ label }) => matches(label);
  const pages = [...document.querySelectorAll("a.site-link")].map((a) => link(a.textContent.trim(), "Page", a.href));
  const places = [...(await projects).map((project) => link(project.name, project.path, `/projects/${project.id}`)), ...pages].filter(fits);
  const commands = sources.flatMap((source) => source());
  if (typed.startsWith("/")) {
    const named = matcher(typed.slice(1));
    const isExact = ({ label }) => label === typed.toLowerCase();
    return [...commands.filter(({ label }) => named(label)).sort((a, b) => isExact(b) - isExact(a)), ...chats];
  }
  const titled = chats.filter(fits).slice(0, typed ? 15 : 5);
  const offered = commands.filter(fits).map((command) => ({ ...command, mustBePicked: true }));
  const mentioning = typed ? chats.filter((chat) => !titled.includes(chat)) : [];
  return [...titled, ...places, ...mentioning.slice(0, 5), ...offered, ...mentioning.slice(5)];
}
