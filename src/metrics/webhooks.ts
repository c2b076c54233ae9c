import { Gauge, type Registry } from 'prom-client';

export function disabledEndpointsGauge(registry: Registry): Gauge<'origin'> {
  return new Gauge({
    name: 'dogwatch_webhook_endpoints_disabled',
    help: 'Webhook endpoints that answered 410 Gone, and get no more posts from this Temporal worker.',
    labelNames: ['origin'],
    registers: [registry],
  });
}
