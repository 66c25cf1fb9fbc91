import numpy as np
import torch
from scipy import sparse

from dllm.bank.cells import Cells, Columns
from dllm.bank.posterior import Evidence, Posterior, Prior

CONCEPTS = 5
IDENTITY = sparse.eye_array(CONCEPTS, dtype=np.float32, format="csr")


def example():
    generator = torch.Generator().manual_seed(0)
    loadings, own = torch.randn(CONCEPTS, 2, generator=generator), torch.rand(CONCEPTS, generator=generator)
    cells = Cells(np.array([1, 1, 1]), np.array([0, 2, 3]), Columns(IDENTITY, torch.device("cpu")))
    precision, shift = torch.tensor([0.5, 2.0, 1.0]), torch.tensor([0.3, -1.0, 2.0])
    return Prior(loadings.requires_grad_(), own.requires_grad_()), cells, Evidence(precision, shift, precision)


def dense_solution(prior, cells, evidence):
    precision, shift = (torch.zeros(CONCEPTS).index_put((cells.concept,), values) for values in evidence[:2])
    before = prior.loadings @ prior.loadings.T + prior.own_variance.diag()
    covariance = torch.inverse(before.inverse() + precision.diag())
    log_evidence = (shift @ covariance @ shift + covariance.logdet() - before.logdet()) / 2
    return covariance @ shift, covariance, log_evidence


def test_the_low_rank_posterior_is_the_dense_one():
    prior, cells, evidence = example()
    mean, covariance, _ = dense_solution(prior, cells, evidence)
    posterior = Posterior(prior, cells, evidence, 2)
    everyone = posterior.of_students(0, 2)
    asked = posterior.at(Cells(np.ones(CONCEPTS, int), np.arange(CONCEPTS), Columns(IDENTITY, torch.device("cpu"))))
    for found_mean, loadings, own in ([part[1] for part in everyone], asked):
        assert torch.allclose(found_mean, mean, atol=1e-4)
        assert torch.allclose(loadings @ loadings.T + own.diag(), covariance, atol=1e-4)
    assert not everyone.mean[0].any()


def test_the_prior_follows_the_gradient_of_the_marginal_likelihood():
    prior, cells, evidence = example()
    inputs = (prior.loadings, prior.own_variance)
    expected = torch.autograd.grad(dense_solution(prior, cells, evidence)[2], inputs)
    found = torch.autograd.grad(Posterior(prior, cells, evidence, 2).prior_fit(), inputs)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)
