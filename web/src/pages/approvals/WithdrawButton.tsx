import { api, invalidate, useCan } from '@/api'
import { Button, confirm } from '@/ui'
import { Untrusted } from '@/ui/Untrusted'

export function WithdrawButton({ approval, subject }: { approval: string; subject: string }) {
  if (!useCan()('approvals:decide')) return null
  const withdraw = () =>
    confirm({
      title: 'Withdraw this grant?',
      body: (
        <>
          The sandbox loses <Untrusted text={subject} exact />, and connections that rest on it end.
        </>
      ),
      action: 'Withdraw',
      run: async () => {
        await api.POST('/v1/approvals/{approval}/withdraw', { params: { path: { approval } } })
        await invalidate('/v1/approvals', '/v1/sandboxes/{sandbox}/policy')
      },
    })
  return (
    <Button size="sm" onClick={() => void withdraw()}>
      Withdraw
    </Button>
  )
}
