import { Store } from "./data/store";

const system = matchMedia("(prefers-color-scheme: dark)");
const preferred = () => localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");

/** The system's, until the user chooses the other. */
export const theme = new Store(preferred());

function apply(): void {
  document.documentElement.style.colorScheme = preferred();
  theme.set(preferred());
}

export function toggleTheme(): void {
  const wantsDark = theme.value !== "dark";
  if (wantsDark === system.matches) localStorage.removeItem("theme");
  else localStorage.setItem("theme", wantsDark ? "dark" : "light");
  apply();
}

system.addEventListener("change", apply);
apply();
