// A YAML editor that marks `validate`'s findings in place.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";
import type { Finding } from "../../../../shared/commands/validate/validate.js";

interface EditorProps {
  /** Read only once. */
  readonly initial: string;
  /** Undefined while the text has not been checked. */
  readonly findings: readonly Finding[] | undefined;
  onChange(text: string): void;
  onSubmit(): void;
}

/** From the finding's column to the end of the word there. */
function diagnosticOf({ line, column = 1, message, severity }: Finding, text: Text): Diagnostic {
  const { from: start, to: end, text: content } = text.line(Math.min(line, text.lines));
  const from = Math.min(start + column - 1, end);
  const to = from + (/^\s*[^\s:,]*/.exec(content.slice(from - start))?.[0].length ?? 0);
  return { from, to, message, severity: severity === "Error" ? "error" : "warning" };
}

export function Editor({ initial, findings, onChange, onSubmit }: EditorProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const doc = useRef(initial);
  const change = useEffectEvent(onChange);
  const submit = useEffectEvent(() => {
    onSubmit();
    return true;
  });

  useEffect(() => {
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: doc.current,
      extensions: [
        // Tab is left alone, so that the keyboard can leave the editor.
        keymap.of([{ key: "Mod-Enter", run: () => submit() }, ...defaultKeymap, ...historyKeymap]),
        [history(), lintGutter(), lineNumbers(), highlightSpecialChars(), EditorView.lineWrapping],
        [yaml(), syntaxHighlighting(classHighlighter)],
        EditorView.cspNonce.of(document.querySelector<HTMLElement>("[nonce]")?.nonce ?? ""),
        EditorView.contentAttributes.of({ "aria-label": "Policy in YAML" }),
        EditorView.updateListener.of(({ docChanged, state }) => docChanged && change(state.doc.toString())),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);

  useEffect(() => {
    if (view.current === undefined || findings === undefined) return;
    const { state } = view.current;
    view.current.dispatch(
      setDiagnostics(
        state,
        findings.map((finding) => diagnosticOf(finding, state.doc)),
      ),
    );
  }, [findings]);

  return <div ref={parent} className="editor" />;
}
