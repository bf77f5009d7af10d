import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { takeToken } from "./api.js";
import { App } from "./app.js";
import { followTheme } from "./theme.js";

takeToken();
// An address that differs only in its token does not load the page again.
addEventListener("hashchange", () => takeToken() && location.reload());
followTheme();

// Each query repeats by itself anyway, and loopback works with no network.
const client = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={client}>
    <App />
  </QueryClientProvider>,
);
