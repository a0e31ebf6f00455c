import { useState } from 'react'

type TextName<Values> = { [Name in keyof Values]: Values[Name] extends string ? Name : never }[keyof Values]

export interface Binding {
  value: string
  onChange: (event: { target: { value: string } }) => void
}

interface Fields<Values> {
  values: Values
  set: (change: Partial<Values>) => void
  /** The props that tie an input, a text area or a select to a value. */
  bind: (name: TextName<Values>) => Binding
}

export function useFields<Values extends object>(initial: Values): Fields<Values> {
  const [values, setValues] = useState(initial)
  const set = (change: Partial<Values>): void => setValues((before) => ({ ...before, ...change }))
  return {
    values,
    set,
    bind: (name) => ({
      value: values[name] as string,
      onChange: ({ target }) => set({ [name]: target.value } as Partial<Values>),
    }),
  }
}

/** An empty field leaves its value out of a request. */
export function optionalNumber(text: string): number | undefined {
  return text === '' ? undefined : Number(text)
}

export function toggled<Item>(items: readonly Item[], item: Item, present: boolean): Item[] {
  const others = items.filter((other) => other !== item)
  return present ? [...others, item] : others
}
