import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useId, useState } from "react";
import { Icon } from "./icon.js";

interface FieldProps {
  readonly label: string;
  readonly value: string | undefined;
  onChange(value: string): void;
}

interface TextProps extends FieldProps {
  readonly placeholder?: string;
  readonly suggestions?: readonly string[];
  /** Report each keystroke. Otherwise a value counts on Enter or on leaving, since each new one reads a cluster. */
  readonly isLive?: boolean;
}

export function TextField({
  label,
  value = "",
  placeholder,
  suggestions,
  isLive,
  onChange,
}: TextProps): ReactNode {
  const [text, setText] = useState(value);
  const listId = useId();
  useEffect(() => setText(value), [value]);
  return (
    <label className="field" data-set={value !== ""}>
      <span>{label}</span>
      <input
        type="search"
        value={text}
        placeholder={placeholder}
        list={suggestions && listId}
        spellCheck={false}
        autoCapitalize="off"
        onChange={({ target }) => {
          setText(target.value);
          const isComplete = suggestions ? suggestions.includes(target.value) : target.value === "";
          if (isLive || isComplete) onChange(target.value);
        }}
        onBlur={() => text !== value && onChange(text.trim())}
        onKeyDown={({ key }) => key === "Enter" && onChange(text.trim())}
      />
      {suggestions && (
        <datalist id={listId}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      )}
    </label>
  );
}

export type Options = readonly (readonly [value: string, name: string])[];

export function Choice({
  label,
  value = "",
  options,
  onChange,
}: FieldProps & { readonly options: Options }): ReactNode {
  const id = useId();
  // An address may hold a value that is not offered.
  const all: Options = options.some(([each]) => each === value) ? options : [...options, [value, value]];
  return (
    <span className="field" data-set={value !== ""}>
      <label htmlFor={id}>{label}</label>
      <select id={id} value={value} onChange={({ target }) => onChange(target.value)}>
        {all.map(([each, name]) => (
          <option key={each} value={each}>
            {name}
          </option>
        ))}
      </select>
    </span>
  );
}

export function CopyButton({ text }: { readonly text: string }): ReactNode {
  const copy = useMutation({ mutationFn: (copied: string) => navigator.clipboard.writeText(copied) });
  const isCopied = copy.isSuccess && copy.variables === text;
  return (
    <button type="button" aria-live="polite" onClick={() => copy.mutate(text)}>
      <Icon name={isCopied ? "ok" : "copy"} />
      {isCopied ? "Copied" : copy.isError ? "The browser refused" : "Copy YAML"}
    </button>
  );
}
