export const lifetimes = [
  { seconds: 900, label: '15 minutes' },
  { seconds: 3600, label: '1 hour' },
  { seconds: 14_400, label: '4 hours' },
  { seconds: 86_400, label: '24 hours' },
]

export function LifetimeOptions({ choices = lifetimes }: { choices?: typeof lifetimes }) {
  return choices.map(({ seconds, label }) => (
    <option key={seconds} value={seconds}>
      {label}
    </option>
  ))
}
