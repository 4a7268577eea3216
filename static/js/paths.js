// Completes the path of a directory on the server.
import { api } from "./api.js";
import { afterAPause, Suggestions } from "./suggestions.js";

for (const field of document.querySelectorAll("[data-complete-path]")) {
  const option = (path) => ({
    path,
    choose() {
      field.value = path;
      suggestions.refresh();
    },
  });
  const find = async () => (await api("GET", `/paths?start=${encodeURIComponent(field.value)}`)).map(option);
  const suggestions = new Suggestions(field, (isCurrent) => afterAPause(isCurrent, find), { selectFirst: false });
}
