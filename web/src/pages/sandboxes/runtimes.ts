import type { Schema } from '@/api'

export const runtimes: Schema<'Runtime'>[] = ['gvisor', 'qemu', 'kata']
