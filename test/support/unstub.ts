// Unit test files share a process, which saves loading the AWS and Kubernetes clients for each.
import { afterAll, vi } from "vitest";

afterAll(() => void vi.unstubAllEnvs());
