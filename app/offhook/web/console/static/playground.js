// These are conveniences: the playground works without this file.

{
  const tools = document.querySelector(".tools");
  const chosen = tools?.querySelector("[aria-current]");
  if (chosen) tools.scrollTo(chosen.offsetLeft - 48, chosen.offsetTop - tools.clientHeight / 2);
  for (const list of document.querySelectorAll(".scroll")) {
    list.scrollTop = list.matches(".chat") ? list.scrollHeight : 0;
  }

  // The server never ticks this box. Only this tab remembers it, and only for one rehearsal.
  const writes = document.querySelector("[name=writes]");
  if (writes) {
    const id = writes.dataset.rehearsal || "starting";
    const remember = () => (sessionStorage.writesAllowedIn = writes.checked ? id : "");
    writes.checked = [id, "starting"].includes(sessionStorage.writesAllowedIn);
    remember();
    writes.addEventListener("change", remember);
  }
}
