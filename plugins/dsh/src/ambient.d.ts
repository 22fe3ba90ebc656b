// dsh's packages declare their services and events on cordis' `Context` when they are imported.
import '@deepseek-ai/dsh-agent';
import '@deepseek-ai/dsh-jobs';
import '@deepseek-ai/dsh-sandbox';
import '@deepseek-ai/dsh-sandbox-policy';
import '@deepseek-ai/dsh-shell';
import '@deepseek-ai/dsh-shell-env';
import '@deepseek-ai/dsh-system-prompt';

declare module '@deepseek-ai/dsh-jobs' {
  interface JobKindMap {
    watch: 'watch';
  }
}
